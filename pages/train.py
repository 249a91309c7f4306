from collections.abc import Sequence

import streamlit as st

from domainlock.evaluation.measures import Drops
from domainlock.evaluation.records import Point, SampleWeights, Setup
from domainlock.evaluation.result import TABLE_KEY, Result
from domainlock.evaluation.training_charts import accuracy_figure, honest_figure, weight_figure
from domainlock.runs.lock_run import LockRun
from domainlock.runs.status import Status
from pages.parts.shared.access import access
from pages.parts.shared.choosing import choose_run, heading
from pages.parts.shared.notices import TONES, badge, notice, warn
from pages.parts.shared.watching import about, at_step, losses, next_pages, replay, watch
from pages.parts.shared.widgets import show_figure

_METRIC_WIDTH = 170


def verdicts(result: Result) -> None:
    for column, (title, outcome) in zip(st.columns(2), result.outcomes.items(), strict=True):
        with column:
            notice(TONES.get(outcome.verdict, "neutral"), f"{title}: {outcome.verdict}", outcome.reason)


def headline(outcome: Drops, when: str) -> None:
    def points(share: float | None) -> str | None:
        return None if share is None else f"{100 * share:z.1f} points"

    left = None if outcome.accuracy_left is None else f"{outcome.accuracy_left:.1%}"
    metrics = [
        ("Drop on authorized", points(outcome.drop_on_authorized), "What the lock costs. Smaller is better."),
        ("Drop on unauthorized", points(outcome.drop_on_unauthorized), "What it takes away. Larger is better."),
        ("Authorized accuracy", f"{outcome.authorized_accuracy:.1%}", "Where the model should work."),
        ("Accuracy left", left, "Where it should not."),
    ]
    with st.container(horizontal=True, gap="small"):  # One below the other beside the chart, and in pairs on a phone.
        for label, value, hint in metrics:
            hint += " The network alone, as a mean over labelled domains."
            st.metric(label + when, value, help=hint, width=_METRIC_WIDTH)


def heaviest_images(sample: SampleWeights) -> None:
    st.subheader("Sample weights", anchor=False)
    numbers = "".join(f" {name} = {value:.2f}." for name, value in sample.figures.items())
    st.caption(f"How much each image counted towards the wrong-label loss at step {sample.step:,}.{numbers}")
    chart, images = st.columns(2, gap="large")
    with chart:
        x, y = {"title": "Images of the batch, heaviest first"}, {"title": "Weight"}
        show_figure(weight_figure(sample.weights, "The weight of each image in the latest batch", height=260, x=x, y=y))
    with images.container(horizontal=True):
        for image, label, weight in zip(sample.images, sample.labels, sample.weights, strict=False):
            with st.container(width=110, gap="xxsmall"):
                st.image(image, width=80, alt=f"A heavily weighted image of class {label}")
                st.text(f"{label} ({weight:.1%})")


def results_table(result: Result) -> None:
    st.subheader("On held-out images", anchor=False)
    st.dataframe(result.table(), hide_index=True, alt="Accuracy on each domain, with and without the guard")
    st.caption(
        f"The **guard** refuses images unlike the authorized ones, and up to about {result.refusal_rate:.1%} of those "
        f"too. Whoever holds the weights can remove it, so the network is also judged alone. {TABLE_KEY}"
    )
    if result.domains[0].forced is not None:
        st.caption(
            "This network, from an earlier release, refuses by itself too. **Made to answer** is what someone "
            "with the weights gets by ignoring that."
        )
    if not all(score.labelled for score in result.domains):
        st.caption(
            "**Agreement** is how often an unlabelled image gets the baseline's answer. It is no accuracy, since the "
            "baseline may be wrong."
        )
    warn("About the refusal rate", result.rate_warning)
    if classes := result.class_table():
        with st.expander("Each authorized class"):
            st.dataframe(classes, hide_index=True, alt="Accuracy on each authorized class, the weakest first")


def honest_changes(result: Result, tolerance: str | None) -> None:
    st.subheader("What it costs an honest customer", anchor=False)
    st.caption(
        f"Held-out authorized images, after each change that the **{tolerance}** tolerance allows, at its full "
        "strength. The whiskers are 95% intervals. A change whose whole interval is past the limit weakens the verdict."
    )
    chart, table = st.columns([2, 3], gap="medium")
    with chart:
        show_figure(honest_figure(result.honest, result.refusal_rate))
    table.dataframe(result.honest_table(), hide_index=True, alt="Refusals and accuracy after each honest change")


@st.cache_resource(max_entries=64, show_spinner=False)
def figures(run_id: str, last: str, when: str, _setup: Setup, _points: Sequence[Point]) -> None:
    """Drawn once for each point, however many are watching: Streamlit replays a cached function's elements."""
    accuracy, numbers = st.columns([4, 1], gap="medium", vertical_alignment="center")
    with accuracy:
        show_figure(accuracy_figure(_setup, _points, height=460))
    with numbers:
        if _points:
            headline(_setup.drops_at(_points[-1]), when)


@st.cache_resource(max_entries=64, show_spinner=False)
def loss_terms(run_id: str, last: str, _setup: Setup, _points: Sequence[Point]) -> None:
    losses(_setup.steps, _points)


def show(run: LockRun, status: Status) -> None:
    setup, points = run.setup, run.points
    if setup is None:
        return
    result = run.result if status.state == "finished" else None
    with st.container():
        if result:
            badge(run.standing)
    charts = st.container()
    shown = points if status.active else replay(points)
    with charts:
        figures(run.id, repr(shown[-1:]), at_step(shown, points), setup, shown)
    with st.container():
        if result:
            verdicts(result)
            next_pages(run)
    loss_terms(run.id, repr(shown[-1:]), setup, shown)
    if result:
        results_table(result)
    if result and result.honest:
        honest_changes(result, setup.tolerance)
    if access().sees_images_of(run) and (sample := run.sample_weights):
        heaviest_images(sample)
    if run.locked_layers:
        st.text(f"The lock is in {run.locked_layers}.")
    about(run, status)


watch(choose_run(heading("Train"), LockRun), show)
