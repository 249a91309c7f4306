from typing import TYPE_CHECKING

import streamlit as st

from domainlock.runs.map_job import request_umap
from domainlock.runs.stored import ImportedModel, Stored
from domainlock.tabular import to_csv
from pages.parts.adapt.forms import NEGATIVE_KINDS, NEGATIVES_HINT
from pages.parts.map.charts import COLOURINGS, activation_chart, map_figure
from pages.parts.shared.access import access, is_host
from pages.parts.shared.choosing import choose_finished_run, heading
from pages.parts.shared.memory import bound
from pages.parts.shared.models import explainer_of, map_of, view_of
from pages.parts.shared.notices import badge
from pages.parts.shared.uploading import picture_input
from pages.parts.shared.widgets import download, one_of, picture, show_figure

if TYPE_CHECKING:
    from domainlock.pipelines.map.feature_map import Ancestry, Stage

MOST_IN_GALLERY = 60


def remember_selection() -> None:
    """The chart forgets its selection whenever it is redrawn, as it is to join a negative to its parents."""
    if points := [point["customdata"] for point in st.session_state["map"].selection.points if "customdata" in point]:
        st.session_state[selection_key] = points


def thumbnails(points: list[int], side: int = 52) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        for point in points:
            domain, file, label = view.captions[point]
            picture(feature_map.sample.thumbnails[point].numpy(), side, f"{domain}: {label or file}")


def show_point(point: int, ancestry: Ancestry | None) -> None:
    caption = view.captions[point]
    with st.container(horizontal=True, vertical_alignment="center"):
        badge(view.decisions[point])
        st.text(caption.file if ancestry else f"{caption.domain}: {caption.file}", width="stretch")
    st.text(f"The network answers: {view.answers[point]}")
    if ancestry:
        st.caption("Its parents" if len(ancestry.parents) > 1 else "Its parent")
        thumbnails(ancestry.parents, 88)
        st.caption(f"{sum(ancestry.changed):,} of {len(ancestry.changed):,} activations were changed")
        activation_chart(ancestry)
    else:
        thumbnails([point], 128)
    st.caption("Nearest images")
    thumbnails(view.neighbours(point, images))


def show_gallery(points: list[int]) -> None:
    real = [point for point in points if point < images]
    more = f" The first {MOST_IN_GALLERY} are shown." * (len(real) > MOST_IN_GALLERY)
    st.caption(f"{len(real):,} images and {len(points) - len(real):,} negatives selected.{more}")
    thumbnails(real[:MOST_IN_GALLERY], 44)


def place_upload() -> list[float] | None:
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
    place, neighbours = feature_map.locate(found.pixels, stage, view)
    st.caption("The star lies among its nearest images, however far those are:")
    thumbnails(neighbours)
    return place


@st.fragment(run_every=2)
def await_umap() -> None:
    if request_umap(run) != "working":
        st.rerun()
    st.caption(":material/hourglass_top: This is a PCA. The UMAP replaces it when ready; the first takes a minute.")


run = choose_finished_run(heading("Map"), Stored)
if isinstance(run, ImportedModel):
    st.info("A model file holds no images, so there is nothing to map. Pick a run that trained here.", title="No map")
    st.stop()
if not access().sees_images_of(run):
    st.info("The map shows this run's images, and the host has not shared those.", title="No map")
    st.stop()
umap_state = request_umap(run)
feature_map = map_of(run)
images = len(feature_map.sample.captions)
selection_key = f"selected:{run.id}"

with st.container(horizontal=True, gap="medium"):
    hint = "The network before this run's training, and after it."
    stage: Stage = one_of("Network", run.network_names, "after", help=hint, **bound("network"))
    colouring = one_of("Colour by", COLOURINGS, help="Clusters are K-means groups of negatives.", **bound("colour_by"))
    is_lasso = one_of("Select by", ["Click", "Lasso"], **bound("select")) == "Lasso"

chart, side = st.columns([2, 1], gap="medium")
chart_slot = chart.container()
with chart.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    kind = one_of("Negatives (×)", NEGATIVE_KINDS, feature_map.recipe.kind, help=NEGATIVES_HINT, **bound("negatives"))
    label, usual = "Activations changed, % (d)", float(feature_map.recipe.percent)
    percent = st.slider(label, min(1.0, usual), 100.0, usual, 1.0, "%g", disabled=kind == "interpolate", **bound("d"))
recipe = feature_map.recipe._replace(kind=kind, percent=percent)
view = view_of(run, stage, recipe, umap_state == "ready")
chosen: list[int] = st.session_state.get(selection_key, [])
ancestry = feature_map.ancestry(view, chosen[0], recipe) if len(chosen) == 1 and chosen[0] >= images else None

with side:
    with st.container(border=True, key="details"):
        if len(chosen) == 1:
            show_point(chosen[0], ancestry)
        elif chosen:
            show_gallery(chosen)
        else:
            st.caption("Similar images lie close. Click a point for its image, or a × for a negative's parents.")
        if len(view.parents) and st.button("Show another negative" if ancestry else "Show a negative"):
            following = (chosen[0] + 1 - images) % len(view.parents) if ancestry else 0
            st.session_state[selection_key] = [images + following]
            st.rerun()
    placed = place_upload()

with chart_slot:
    drawn = map_figure(view, colouring, is_lasso, chosen, ancestry.parents if ancestry else [], placed)
    show_figure(drawn, key="map", on_select=remember_selection, selection_mode="lasso" if is_lasso else "points")
with chart:
    if not len(view.parents):
        st.caption("There are no negatives: they need images of two known classes.")
    elif feature_map.is_illustration(recipe):
        st.caption(":material/info: The negatives are an **illustration**: this run did not train on such negatives.")
    else:
        st.caption("These negatives are made as those that this run trained on.")
    if umap_state == "working":
        await_umap()
    elif umap_state == "failed":
        st.warning("The UMAP failed, so this is a PCA. The run's map/worker.log says why.")
        if is_host() and st.button("Try again"):
            request_umap(run, again=True)
            st.rerun()
    else:
        st.caption("A UMAP of what the network's last layer reads. Nearness means something; long distances do not.")
    download("Download the coordinates", lambda: to_csv(view.rows()), "map.csv")
