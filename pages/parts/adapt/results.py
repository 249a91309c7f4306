"""A vendor's or a client's run, live and finished."""

import streamlit as st

from domainlock.evaluation.open_set import CalledUnknown, OpenSetScore, OpenSetSetup, excess_error_bound
from domainlock.evaluation.training_charts import score_figure
from domainlock.runs.open_set_runs import ClientRun, OpenSetRun
from domainlock.runs.status import Status
from pages.parts.adapt.charts import bound_chart, confusion_chart, inheritability_chart
from pages.parts.adapt.forms import choose_vendor
from pages.parts.shared.access import access, is_host
from pages.parts.shared.memory import bound
from pages.parts.shared.notices import warn
from pages.parts.shared.watching import about, at_step, losses, next_pages, replay
from pages.parts.shared.widgets import download, show_figure

_HINTS = {
    "HOS": "High only if known and unknown images both go well: the harmonic mean of OS\\* and UNK.",
    "OS": "Mean accuracy over the known classes and “unknown”. It hides failure on unknown images.",
    "OS*": "Mean accuracy over the known classes.",
    "UNK": "The share of truly unknown images that are called unknown.",
    "Called unknown": "The share of all images. It needs no labels.",
}


def show_run(run: OpenSetRun, status: Status) -> None:
    setup = run.setup
    if setup is None:
        return
    if isinstance(run, ClientRun):
        st.text(run.about_vendor())
    doubts, headline, scores = st.container(), st.container(), st.container()
    every = run.points
    points = every if status.active else replay(every)
    with headline:
        if score := (points[-1].score if points else setup.before):
            _headline(score, setup.before, at_step(points, every))
    with scores:
        show_figure(score_figure(setup, points))
    if status.state == "finished":
        with doubts:
            warn("What it could not tell", *run.result.doubts)
        _finished(run, setup)
    losses(setup.steps, points)
    about(run, status)


def _headline(score: OpenSetScore, before: OpenSetScore | None, when: str) -> None:
    shown = {name: share for name, share in score.named().items() if share is not None}
    for column, (name, share) in zip(st.columns(5), shown.items(), strict=False):
        earlier = before.named()[name] if before else None
        change = None if earlier is None else f"{100 * (share - earlier):+.1f} from {earlier:.1%}"
        label, is_neutral = name.replace("*", "\\*") + when, name == "Called unknown"
        column.metric(label, f"{share:.1%}", change, "off" if is_neutral else "normal", help=_HINTS[name])


def _finished(run: OpenSetRun, setup: OpenSetSetup) -> None:
    result = run.result
    next_pages(run)
    warn("About the refusal rate", result.rate_warning)
    left, right = st.columns(2, gap="large")
    with left:
        if any(map(any, result.confusion)):
            st.subheader("Confusion", anchor=False)
            confusion_chart(result.confusion, setup.classes)
    if not isinstance(run, ClientRun):
        with right:
            st.subheader("Hand it on", anchor=False)
            st.markdown("Scores are on held-out source images. A client needs only the exported file, with no images.")
            if is_host() and st.button("Adapt it as a client", icon=":material/move_down:"):
                choose_vendor(run)
                st.switch_page("pages/adapt.py", query_params={"view": "Client"})
        return
    if access().sees_images_of(run):
        with right if any(map(any, result.confusion)) else left:
            _called_unknown(run)
    left, right = st.columns(2, gap="large")
    if setup.inheritability:
        with left:
            st.subheader(f"Inheritability: {setup.inheritability.model:.2f}", anchor=False)
            st.caption("How sure the vendor's model was of these images before adapting. On its source, this is 1.")
            inheritability_chart({"vendor": setup.inheritability})
    if setup.pseudo_labels:
        with right:
            _bound(setup.pseudo_labels)


def _called_unknown(run: ClientRun) -> None:
    st.subheader("Called unknown", anchor=False)
    sample = run.read(CalledUnknown)
    if not sample or not sample.images:
        st.caption("No image was called unknown.")
    else:
        st.caption("A sample, each with its folder's name if it has one.")
        with st.container(horizontal=True, gap="xsmall"):
            for image, label in zip(sample.images, sample.labels, strict=True):
                with st.container(width=56, gap=None):
                    st.image(image, width=56, alt="An image called unknown")
                    st.text(label or "", wrap=False)
    if is_host():
        download("Download every answer", run.answers_file.read_bytes, "answers.csv")


def _bound(pseudo_labels: int) -> None:
    st.subheader("What the theory promises", anchor=False)
    first, second = st.columns(2)
    hint = "The capacity of the family of classifiers."
    dimension = first.number_input("VC dimension (d)", 1, 10**9, 10, help=hint, **bound("vc"))
    delta = second.number_input("Chance of failure (δ)", 0.001, 0.5, 0.05, **bound("delta"))
    excess = excess_error_bound(pseudo_labels, dimension, delta)
    st.caption(
        f"If all {pseudo_labels:,} pseudo-labels are right, the error on known classes is within {excess:.2f} of the "
        f"best possible (Result 1 of Kundu et al.).{' Above 1, that says nothing.' * (excess > 1)}"
    )
    bound_chart(pseudo_labels, dimension, delta)
