"""Watching a run of any kind: refreshing, progress, stop and resume."""

from collections.abc import Callable, Sequence

import streamlit as st

from domainlock.runs.launch import resume
from domainlock.runs.records import Status, duration
from domainlock.runs.run import Run
from pages.parts.choosing import RunT
from pages.parts.model_files import export_menu
from pages.parts.notices import notice

_SECONDS_BETWEEN_REFRESHES = 1.0


def watch(run: RunT, show: Callable[[RunT, Status], None]) -> None:
    """One fragment, with a timer only while the run is active."""
    active = run.status.active

    @st.fragment(run_every=_SECONDS_BETWEEN_REFRESHES if active else None)
    def refresh() -> None:
        status = run.status
        if status.active != active:
            st.rerun()  # The whole page, to set or clear the timer.
        with st.container():
            if status.state != "finished":
                _controls(run, status)
        show(run, status)

    refresh()


def next_pages(run: Run) -> None:
    with st.container(horizontal=True):
        if st.button("Test images with this model", type="primary", icon=":material/verified_user:"):
            st.switch_page("pages/authorize.py", query_params={"run": run.id})
        if st.button("Explore its map", icon=":material/scatter_plot:"):
            st.switch_page("pages/map.py", query_params={"run": run.id})
        export_menu(run)


def about(run: Run, status: Status, what: str, skipped: Sequence[tuple[str, str, str]]) -> None:
    setup = run.setup
    assert setup is not None
    if setup.notes:
        notice("warning", "About your data", "\n".join(setup.notes))
    if skipped and not status.active:
        with st.expander(f"Skipped files ({len(skipped):,})"):
            rows = [dict(zip(("Domain", "File", "Reason"), row, strict=True)) for row in skipped]
            st.dataframe(rows, hide_index=True, alt="Files that could not be read, with the reason")
    st.text(f"{what}. Seed {run.config.seed}. Device: {setup.device}. Time: {duration(status.seconds_spent)}.")


def _controls(run: Run, status: Status) -> None:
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
