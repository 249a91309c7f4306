"""Setting up a vendor's run and a client's."""

from collections.abc import Sequence
from typing import Any, get_args

import streamlit as st

from domainlock.data.class_splits import CLASS_SPLITS
from domainlock.data.layout import class_key
from domainlock.errors import listed
from domainlock.evaluation.open_set import Inheritability
from domainlock.inheriting import ADAPT_METHODS
from domainlock.inheriting.inheritune import Inheritune
from domainlock.inheriting.settings import NegativeKind, VendorSettings
from domainlock.pipelines.open_set.config import CLIENT_DEMO, VENDOR_DEMO, AdaptConfig, InheritConfig
from domainlock.runs.catalogue import AnyRun, model_file_of
from domainlock.runs.run import Run
from pages.parts.adapt.charts import inheritability_chart
from pages.parts.shared.access import access
from pages.parts.shared.choosing import describe, go_to, open_set_demo_button
from pages.parts.shared.domain_cards import classes_of, preview
from pages.parts.shared.fields import backbone_input, fields_input, method_input
from pages.parts.shared.memory import kept, reset_button, visitor
from pages.parts.shared.notices import errors_as
from pages.parts.shared.own_domains import domain_select
from pages.parts.shared.widgets import one_of

_CLASSES_NAMED = 40
NEGATIVE_KINDS = {kind: kind.capitalize() for kind in get_args(NegativeKind)}
NEGATIVES_HINT = (
    "A negative is made from the features of real images, and belongs to no class. **Splice** swaps an image's "
    "strongest activations for those of another class, **suppress** weakens them, and **interpolate** blends two."
)


def vendor_form() -> None:
    access().require_host()
    st.caption("The vendor trains on labelled images, and teaches the model to call anything else unknown.")
    left, right = st.columns([1, 2], gap="large")
    with left:
        source, names = _domain_input("Source domain", "vendor_source", VENDOR_DEMO["source"][0])
    with right:
        split = _split_input(names, f"vendor_split:{source}")
        usual = CLASS_SPLITS[split].apply(names, source)[0] if split else names
        known = st.multiselect("Known classes", names, usual, **kept(f"known:{source}:{split}"))
        negatives = one_of("Negatives", NEGATIVE_KINDS, help=NEGATIVES_HINT, **kept("vendor_negatives"))
        preset = _preset_input("vendor_preset")
    usual_settings = (CLASS_SPLITS[split].vendor_settings if split else {}) | _paper_settings(
        preset, InheritConfig, VendorSettings
    )
    with st.expander("More settings"):
        settings = fields_input(VendorSettings, "vendor", usual_settings, without=["negatives"]) | {"preset": preset}
        settings |= {"backbone": backbone_input("vendor_backbone")} | fields_input(
            InheritConfig, "vendor", usual_settings
        )
    if _submitted("Train the vendor's model"):
        chosen = {"source": source, "split": split, "known": known, "negatives": negatives}
        go_to(access().start(InheritConfig.from_settings(settings | chosen)))


def client_form() -> None:
    access().require_host()
    vendors = _vendors()
    st.caption("The client has only a vendor's model file and its own images. Labels, if any, serve only for scoring.")
    left, right = st.columns([1, 2], gap="large")
    with left:
        target, names = _domain_input("Target domain", "client_target", CLIENT_DEMO["target"])
    _follow_vendors(vendors)
    titles = {key: describe(vendors[key]) if key in vendors else key for key in (*vendors, *visitor().form["vendors"])}
    hint = "Pick several to rank them for this target, or type the path of a model file."
    chosen = right.multiselect(
        "Vendors' models", titles, format_func=lambda key: titles.get(key, key), accept_new_options=True,
        max_selections=7, help=hint, **kept("vendors"),
    )  # fmt: skip
    if not chosen:
        with right:
            st.info("Pick a vendor's model, type the path of one, or train one under Vendor.", title="No model yet")
            open_set_demo_button()
        return

    found = {}
    with right, errors_as("Not ready to adapt", "warning"):
        found = {key: _preview_vendor(key, model_file_of(key).stat().st_mtime_ns, target) for key in chosen}
    if not (ranked := sorted(found, key=lambda key: found[key][0].model, reverse=True)):
        return
    st.subheader("How well does it carry over?", anchor=False)
    table, chart = st.columns(2, gap="large")
    with table:
        st.caption(
            "**Inheritability** is how sure a model is of a sample of the target. On its own source, it is 1. "
            "It needs no labels. Unknown classes lower it, and an overconfident model raises it."
        )
        for place, key in enumerate(ranked, 1):
            st.text(f"{place}. Inheritability {found[key][0].model:.2f}: {titles.get(key, key)}")
    with chart:
        inheritability_chart({f"{place}.": found[key][0] for place, key in enumerate(ranked, 1)})

    left, right = st.columns(2, gap="large")
    with left:
        among = kept(f"vendor_among:{sorted(ranked)}")
        vendor = st.selectbox("Model to adapt", ranked, format_func=lambda key: titles.get(key, key), **among)
        preset = _preset_input("client_preset")
        method = Inheritune if preset == "paper" else method_input(ADAPT_METHODS, "adapt_method")
    with right:
        unknown = _unknown_input(target, names, found[vendor][1])
    usual_settings = _paper_settings(preset, AdaptConfig, method)
    with st.expander("More settings"):
        settings = fields_input(method, method.name, usual_settings) | {"preset": preset}
        settings |= fields_input(AdaptConfig, "client", usual_settings)
    if _submitted("Adapt"):
        given = {"vendor": vendor, "target": target, "unknown": unknown, "method": method.name}
        go_to(access().start(AdaptConfig.from_settings(settings | given)))


def choose_vendor(run: Run) -> None:
    visitor().fill_in({"vendors": [run.id], "vendors_seen": list(_vendors())})


def _submitted(label: str) -> bool:
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button(label, type="primary", icon=":material/play_arrow:")
        reset_button()
    return pressed


def _preset_input(key: str) -> str:
    hint = "The paper trains the backbone, on augmented images. That takes hours without a GPU."
    return one_of("Settings", {"default": "Default", "paper": "As in the paper"}, help=hint, **kept(key))


def _paper_settings(preset: str, *owners: Any) -> dict[str, object]:
    return {key: value for owner in owners for key, value in owner.paper_settings.items() if preset == "paper"}


def _vendors() -> dict[str, AnyRun]:
    return {run.id: run for run in access().visible_runs() if run.finished and run.model_kind == "inherit"}


def _follow_vendors(vendors: dict[str, AnyRun]) -> None:
    """A vendor that is new since the last visit is chosen, and one that was deleted is dropped."""
    form = visitor().form
    known, chosen = form.get("vendors_seen", []), form.get("vendors", [])
    new = [key for key in vendors if key not in known]
    left = [key for key in chosen if key in vendors or key not in known]
    if "vendors" not in form or known != list(vendors):
        visitor().fill_in({"vendors": new[:1] or left or list(vendors)[:1], "vendors_seen": list(vendors)})


def _domain_input(label: str, key: str, default: str) -> tuple[str, list[str]]:
    with errors_as("That domain cannot be used", "warning"):
        location = domain_select(label, key, default) or default
        preview(location, label.lower())
        return location, classes_of(location)
    st.stop()


def _split_input(names: Sequence[str], key: str) -> str | None:
    """Offers the presets that fit the domain."""
    if not (titles := {name: split.title for name, split in CLASS_SPLITS.items() if split.fits(names)}):
        return None
    options: list[Any] = [*titles, None] if names[0].isdigit() else [None, *titles]
    return st.selectbox("Class preset", options, format_func=lambda name: titles.get(name, "All classes"), **kept(key))


def _unknown_input(target: str, names: list[str], known: list[str]) -> list[str] | None:
    keys = set(map(class_key, known))
    others = [name for name in names if class_key(name) not in keys]
    st.text(f"The vendor knows {len(known):,} classes: {listed(known, _CLASSES_NAMED)}.")
    if not others or len(others) == len(names):
        st.caption("Every image of the target is used.")
        return None
    hint, key = "The method is not told which they are, or whether there are any.", f"unknown:{target}:{known}"
    chosen = st.multiselect("The target's other classes, kept as unknown", others, others, help=hint, **kept(key))
    return None if len(chosen) == len(others) else chosen


@st.cache_data(ttl=600, show_spinner="Trying the model on a sample of the target…")
def _preview_vendor(reference: str, written: int, target: str) -> tuple[Inheritability, list[str]]:
    from domainlock.pipelines.open_set.vendors import load_vendor, preview_inheritability

    vendor = load_vendor(model_file_of(reference))
    return preview_inheritability(vendor, target), vendor.info.classes
