"""Watching a run of any kind: refreshing, progress, stop and resume."""

from collections.abc import Callable, Sequence

import streamlit as st

from domainlock.evaluation.open_set import OpenSetPoint
from domainlock.evaluation.records import Point
from domainlock.evaluation.training_charts import LOSS_MEANINGS, loss_figure
from domainlock.runs.repeating import as_command, as_toml
from domainlock.runs.run import Run
from domainlock.runs.status import Status, duration
from pages.parts.shared.access import access, is_host
from pages.parts.shared.choosing import go_to
from pages.parts.shared.memory import addressed
from pages.parts.shared.model_files import export_menu
from pages.parts.shared.notices import notice, skipped_files, warn
from pages.parts.shared.widgets import download, link, show_figure

_SECONDS_BETWEEN_REFRESHES = 0.8


def watch[RunT: Run](run: RunT, show: Callable[[RunT, Status], None], owner: Run | None = None) -> None:
    """One fragment, with a timer only while the run is active. An audit is shared if its `owner` is."""
    if (active := run.status.active) and "step" in st.query_params:
        del st.query_params["step"]  # It was a step of the stopped run, whose end has moved on.

    @st.fragment(run_every=_SECONDS_BETWEEN_REFRESHES if active else None)
    def refresh() -> None:
        if run.is_gone or not access().sees(owner or run) or (status := run.status).active != active:
            st.rerun()  # The whole page, to set or clear the timer, or to say that the run is gone.
        with st.container():
            if status.state != "finished":
                _controls(run, status)
        show(run, status)

    refresh()


def replay[PointT: (Point, OpenSetPoint)](
    points: Sequence[PointT], label: str = "Replay", name: str = "step"
) -> Sequence[PointT]:
    """The points up to the step that the address has under `name`, and otherwise all."""
    if len(points) < 2:
        return points
    steps = [point.step for point in points]
    step = st.select_slider(label, steps, steps[-1], **addressed(name, steps, steps[-1]))
    return [point for point in points if point.step <= step]


def at_step[PointT: (Point, OpenSetPoint)](shown: Sequence[PointT], points: Sequence[PointT]) -> str:
    """What a figure's label needs, if it is not the latest."""
    return f" at step {shown[-1].step:,}" if len(shown) < len(points) else ""


def losses(steps: int, points: Sequence[Point | OpenSetPoint]) -> None:
    chart, words = st.columns([3, 2], gap="medium", vertical_alignment="center")
    with chart:
        show_figure(loss_figure(steps, points, height=260))
    names = dict.fromkeys(name for point in points for name in point.losses if name in LOSS_MEANINGS)
    words.caption(
        "\n".join(
            [
                "Training lowers the sum of these **losses**.\n",
                *(f"- **{name}**: {LOSS_MEANINGS[name]}." for name in names),
            ]
        )
    )


def next_pages(run: Run) -> None:
    with st.container(horizontal=True):
        if st.button("Test images with this model", type="primary", icon=":material/verified_user:"):
            go_to(run, "authorize")
        if st.button("Explore its map", icon=":material/scatter_plot:"):
            go_to(run, "map")
        if run.verdicts and st.button("Audit the lock", icon=":material/lock_open:"):
            go_to(run, "audit")
        if is_host():
            export_menu(run)


def about(run: Run, status: Status) -> None:
    setup = run.setup
    warn("About your data", *setup.notes if access().sees_images_of(run) else ())
    warn("On the way", *status.notes)
    if setup.skipped and not status.active and access().sees_images_of(run):
        skipped_files(setup.skipped)
    st.text(f"{setup.about}. Seed {run.config.seed}. Device: {setup.device}. Time: {duration(status.seconds_spent)}.")
    if is_host() and not status.active:
        with st.expander("Repeat this run"):
            st.code(as_command(run), "bash", wrap_lines=True)
            download("Its settings, as TOML", as_toml(run), "run.toml")


def _controls(run: Run, status: Status) -> None:
    if status.active:
        with st.container(horizontal=True, vertical_alignment="center"):
            with st.container(gap="xsmall"):
                activity = "Stopping" if run.stop_file.exists() else status.activity or "Starting"
                st.text(f"{activity}… {status.detail()}")
                st.progress(status.done / status.total if status.total else 0.0)
            if run.kind != "audit" and access().sees_images_of(run):
                link("Watch its map", "map", "scatter_plot", run=run.id, network="In training")
            if is_host():
                st.button("Stop", icon=":material/pause:", on_click=access().stop, args=(run,))
        return
    if status.state == "failed":
        cause = (status.cause or "") if is_host() else "The host can see why."
        notice("error", f"The {'audit' if run.kind == 'audit' else 'run'} failed", cause)
    else:
        notice("neutral", "Stopped", "Its progress is kept. Resume goes on from where it stopped.")
    if is_host() and st.button("Resume", type="primary", icon=":material/play_arrow:"):
        access().resume(run)
        st.rerun()
