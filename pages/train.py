import streamlit as st

from domainlock.analysis.result import Result
from domainlock.analysis.verdict import Outcome
from domainlock.runs.launch import resume
from domainlock.runs.records import SampleWeights, Setup, Status, duration
from domainlock.runs.run import Run
from pages.parts.charts import accuracy_chart, loss_chart, weight_chart
from pages.parts.choosing import choose_run
from pages.parts.notices import TONES, notice

SECONDS_BETWEEN_REFRESHES = 1.0


def controls(run: Run, status: Status) -> None:
    if status.active:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            with st.container(gap="xsmall"):
                activity = "Stopping" if run.stop_file.exists() else status.activity or "Starting"
                st.text(f"{activity}… {status.detail()}")
                st.progress(status.done / status.total if status.total else 0.0)
            st.button("Stop", icon=":material/pause:", on_click=run.stop)
        return
    if status.state == "failed":
        notice("error", "The run failed", status.cause or "")
    else:
        notice("neutral", "Stopped", "Its progress is kept. Resume goes on from where it stopped.")
    if st.button("Resume", type="primary", icon=":material/play_arrow:"):
        resume(run)
        st.rerun()


def verdicts(result: Result) -> None:
    outcomes = {"Network alone": result.network, "With guard": result.with_guard}
    for column, (title, outcome) in zip(st.columns(2), outcomes.items(), strict=True):
        with column:
            notice(TONES.get(outcome.verdict, "neutral"), f"{title}: {outcome.verdict}", outcome.reason)


def headline(outcome: Outcome) -> None:
    def points(share: float | None) -> str | None:
        return None if share is None else f"{100 * share:z.1f} points"

    left = None if outcome.accuracy_left is None else f"{outcome.accuracy_left:.1%}"
    figures = [
        ("Drop on authorized", points(outcome.drop_on_authorized), "What the lock costs. Smaller is better."),
        (
            "Drop on unauthorized",
            points(outcome.drop_on_unauthorized),
            "What it takes away. Larger is better.",
        ),
        ("Authorized accuracy", f"{outcome.authorized_accuracy:.1%}", "Where the model should work."),
        ("Accuracy left", left, "Where it should not."),
    ]
    for column, (label, value, hint) in zip(st.columns(4), figures, strict=True):
        column.metric(label, value, help=f"{hint} The network alone, as a mean over domains.")


def heaviest_images(sample: SampleWeights) -> None:
    st.subheader("Sample weights", anchor=False)
    figures = "".join(f" {name} = {value:.2f}." for name, value in sample.figures.items())
    st.caption(f"How much each image counted towards the wrong-label loss at step {sample.step:,}.{figures}")
    chart, images = st.columns(2, gap="large")
    with chart:
        weight_chart(sample)
    with images.container(horizontal=True):
        for image, label, weight in zip(sample.images, sample.labels, sample.weights, strict=False):
            with st.container(width=110, gap="xxsmall"):
                st.image(image, width=80, alt=f"A heavily weighted image of class {label}")
                st.text(f"{label} ({weight:.1%})")


def results_table(result: Result) -> None:
    st.subheader("On held-out images", anchor=False)
    st.dataframe(result.table(), hide_index=True, alt="Accuracy on each domain, with and without the guard")
    st.caption(
        f"The **guard** refuses images unlike the authorized ones, and about {result.refusal_rate:.1%} "
        "of those too. A refusal counts as wrong on an authorized domain, and as a guess elsewhere. Whoever "
        "holds the weights can remove a guard, so the network is also judged alone."
    )
    if result.rate_warning:
        notice("warning", "The refusal rate was raised", result.rate_warning)


def about(run: Run, setup: Setup, status: Status) -> None:
    if setup.notes:
        notice("warning", "About your data", "\n".join(setup.notes))
    skipped = [
        {"Domain": domain.name, "File": file, "Reason": reason}
        for domain in setup.domains
        for file, reason in domain.skipped
    ]
    if skipped and not status.active:
        with st.expander(f"Skipped files ({len(skipped):,})"):
            st.dataframe(skipped, hide_index=True, alt="Files that could not be read, with the reason")
    spent = duration(status.seconds_spent)
    st.text(f"{setup.plan}. Seed {run.config.seed}. Device: {setup.device}. Time: {spent}.")


def show(run: Run, was_active: bool) -> None:
    status, setup, points = run.status, run.setup, run.points
    if status.active != was_active:
        st.rerun()  # The whole page, to set or clear the timer.
    result = run.result if status.state == "finished" else None
    with st.container():
        if result:
            verdicts(result)
        else:
            controls(run, status)
    if setup is None:
        return
    with st.container():
        if points:
            headline(setup.outcome_at(points[-1]))
    accuracy, losses = st.columns([2, 1], gap="medium")
    with accuracy:
        accuracy_chart(setup, points)
    with losses:
        loss_chart(setup, points)
    if result:
        if st.button("Test images with this model", type="primary", icon=":material/verified_user:"):
            st.switch_page("pages/authorize.py", query_params={"run": run.id})
        results_table(result)
    if sample := run.sample_weights:
        heaviest_images(sample)
    about(run, setup, status)


chosen = choose_run("Train")
active = chosen.status.active
st.fragment(show, run_every=SECONDS_BETWEEN_REFRESHES if active else None)(chosen, active)
