"""The map of one of a finished run's networks, to explore point by point."""

from typing import TYPE_CHECKING

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from domainlock.runs.training_run import TrainingRun
from domainlock.storage import app_folder
from domainlock.tabular import to_csv
from pages.parts.adapt.forms import NEGATIVE_KINDS, NEGATIVES_HINT
from pages.parts.map.charts import COLOURINGS, activation_chart, map_figure, usual_colouring, with_thumbnails
from pages.parts.shared.memory import addressed, bound
from pages.parts.shared.models import explainer_of, map_of, view_of
from pages.parts.shared.notices import badge
from pages.parts.shared.uploading import picture_input
from pages.parts.shared.widgets import download, one_of, picture, show_figure

if TYPE_CHECKING:
    from domainlock.pipelines.map.feature_map import Placed, Stage, View
    from domainlock.pipelines.map.kept_negatives import NegativeRecipe

_MOST_IN_GALLERY = 60
_OWN_KINDS = {"restyle": "Restyled", "none": "None"}
_ZOOM = (app_folder() / "assets" / "zoom.js").read_text("utf-8")


def still_map(run: TrainingRun, stage: Stage, controls: DeltaGenerator) -> None:
    feature_map, key = map_of(run), f"selected:{run.id}"
    with controls:
        usual, hint = usual_colouring(run.kind), "Clusters are K-means groups of negatives."
        colouring = one_of("Colour by", COLOURINGS, usual, help=hint, **addressed("colour_by", COLOURINGS, usual))
        has_pictures = one_of("Points", ["Dots", "Pictures"], **bound("points")) == "Pictures"
        is_lasso = one_of("Select by", ["Click", "Lasso"], **bound("select")) == "Lasso"
    chart, side = st.columns([2, 1], gap="medium")
    chart_slot = chart.container()
    with chart.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        recipe = _recipe_input(feature_map.recipe)
    view = view_of(run, stage, recipe)
    chosen = [point for point in st.session_state.get(key, []) if point < len(view.captions)]
    with side:
        with st.container(border=True, key="details"):
            _details(view, chosen, key)
        placed = _place_upload(run, stage, view)

    def remember_selection() -> None:
        """The chart forgets its selection whenever it is redrawn, as it is to join a negative to its parents."""
        if points := [
            point["customdata"] for point in st.session_state["map"].selection.points if "customdata" in point
        ]:
            st.session_state[key] = points

    with chart_slot:
        drawn = map_figure(view, colouring, is_lasso, chosen, placed).update_layout(uirevision=f"{run.id} {stage}")
        drawn = with_thumbnails(drawn, view) if has_pictures else drawn
        show_figure(drawn, key="map", on_select=remember_selection, selection_mode="lasso" if is_lasso else "points")
    with chart:
        st.caption(_about_negatives(run, view))
        st.caption("A UMAP of what the network's last layer reads. Nearness means something; long distances do not.")
        download("Download the coordinates", lambda: to_csv(view.rows(placed)), "umap.csv")
        st.html(f"<script>{_ZOOM}</script>", unsafe_allow_javascript=True)


def _recipe_input(own: NegativeRecipe) -> NegativeRecipe:
    kinds = {kind: title for kind, title in _OWN_KINDS.items() if kind == own.kind} | NEGATIVE_KINDS
    kind = one_of("Negatives (×)", kinds, own.kind, help=NEGATIVES_HINT, **addressed("negatives", kinds, own.kind))
    label, usual, is_off = "Activations changed, % (d)", float(own.percent), kind not in ("splice", "suppress")
    return own._replace(
        kind=kind, percent=st.slider(label, min(1.0, usual), 100.0, usual, 1.0, "%g", disabled=is_off, **bound("d"))
    )


def _about_negatives(run: TrainingRun, view: View) -> str:
    count = len(view.captions) - view.images
    if view.is_illustration:
        made_up = ":material/info: The negatives are an **illustration**: this run did not train on such negatives."
        return made_up if count else "No negatives can be made up: they need images of two known classes."
    if not count:
        return "This run kept no negatives. Pick a kind to see made-up ones."
    if view.recipe.kind == "restyle":
        return f"These are {count} of the restyled images that this run's lock was trained with."
    who = "this run" if run.kind == "inherit" else "its vendor"
    return f"These are {count} of the negatives that {who} trained on, in their own K-means classes."


def _details(view: View, chosen: list[int], key: str) -> None:
    if len(chosen) == 1:
        _show_point(view, chosen[0])
    elif chosen:
        real, pictured = sum(point < view.images for point in chosen), [n for n in chosen if n < len(view.thumbnails)]
        more = f" The first {_MOST_IN_GALLERY} are shown." * (len(pictured) > _MOST_IN_GALLERY)
        st.caption(f"{real:,} images and {len(chosen) - real:,} negatives selected.{more}")
        _thumbnails(view, pictured[:_MOST_IN_GALLERY], 44)
    else:
        st.caption("Similar images lie close. Click a point for its image, or a × for a negative. Scroll to zoom.")
    negatives, is_negative = len(view.captions) - view.images, len(chosen) == 1 and chosen[0] >= view.images
    with st.container(horizontal=True):
        if negatives:
            following = view.images + ((chosen[0] + 1 - view.images) % negatives if is_negative else 0)
            label = "Another negative" if is_negative else "Show a negative"
            st.button(label, on_click=st.session_state.update, args=({key: [following]},))
        if chosen:
            st.button("Clear the selection", type="tertiary", on_click=st.session_state.pop, args=(key, None))


def _show_point(view: View, point: int) -> None:
    caption = view.captions[point]
    with st.container(horizontal=True, vertical_alignment="center"):
        badge(view.decisions[point])
        cluster = f", cluster {view.clusters[point]}" * bool(view.clusters[point])
        st.text(f"{caption.domain}: " * (point < view.images) + caption.file + cluster, width="stretch")
    st.text(f"The network answers: {view.answers[point]}")
    if ancestry := view.ancestry(point):
        st.caption("Its parents" if len(ancestry.parents) > 1 else "Its parent")
        _thumbnails(view, ancestry.parents, 88)
        st.caption(f"{sum(ancestry.changed):,} of {len(ancestry.changed):,} activations were changed")
        activation_chart(ancestry)
    else:
        _thumbnails(view, [point], 128)
    st.caption("Nearest images")
    _thumbnails(view, view.neighbours(point))


def _thumbnails(view: View, points: list[int], side: int = 52) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        for point in points:
            domain, file, label = view.captions[point]
            picture(view.thumbnails[point].numpy(), side, f"{domain}: {label or file}")


def _place_upload(run: TrainingRun, stage: Stage, view: View) -> Placed | None:
    if (upload := picture_input("Place your own image", "map")) is None:
        return None
    found = explainer_of(run).explain([(upload.name, upload.content)])[0]
    if stage == "after" or found.pixels is None:
        badge(found.decision.decision)
        st.text(found.decision.reason)
    else:
        st.text(f"This network has no guard. It answers: {found.unlocked_answer}")
    if found.pixels is None:
        return None
    placed = map_of(run).locate(upload.name, found.pixels, stage, view)
    st.caption("The star lies among its nearest images, however far those are:")
    _thumbnails(view, placed.neighbours)
    return placed
