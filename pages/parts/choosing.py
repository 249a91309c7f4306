"""Which run a page shows. The address holds its id, so a reload or a link finds it again."""

import time

import streamlit as st

from domainlock.runs.catalogue import list_runs
from domainlock.runs.config import DEMO, LockConfig
from domainlock.runs.launch import start
from domainlock.runs.run import Run
from pages.parts.notices import notice


def describe(run: Run) -> str:
    when = time.strftime("%d %b %H:%M:%S", time.localtime(run.created))
    return f"{run.config.method.title}: {run.config.title} ({when})"


def train(config: LockConfig) -> None:
    st.switch_page("pages/train.py", query_params={"run": start(config).id})


def demo_button() -> None:
    if st.button("Train the live demo", type="primary", icon=":material/play_arrow:"):
        train(LockConfig.from_settings(DEMO))


def choose_run(title: str, prefer_finished: bool = False) -> Run:
    """The page's title with a list of runs beside it. Ends the page if there is no run to show."""
    heading, chooser = st.columns([1, 2], vertical_alignment="bottom")
    heading.title(title)
    runs = {run.id: run for run in list_runs()}
    wanted = st.query_params.get("run")
    if wanted is not None and wanted not in runs:
        notice(
            "warning",
            "There is no such run",
            f"The link names the run {wanted}, which is not on this machine.",
        )
        st.page_link("pages/home.py", label="See the runs that are", icon=":material/home:")
        st.stop()
    if not runs:
        st.info(
            "No model has been trained yet. The demo takes about half a minute.", title="Start with a run"
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            demo_button()
            st.page_link("pages/setup.py", label="Set up your own", icon=":material/tune:")
        st.stop()
    if wanted is None:
        wanted = st.session_state.get("shown_run")
    if wanted not in runs:
        finished = (key for key, run in runs.items() if prefer_finished and run.status.state == "finished")
        wanted = next(finished, next(iter(runs)))

    def follow_choice() -> None:
        st.query_params["run"] = st.session_state["run_choice"]

    st.session_state["shown_run"] = st.session_state["run_choice"] = wanted
    if st.query_params.get("run") != wanted:
        st.query_params["run"] = wanted
    chooser.selectbox(
        "Run", runs, format_func=lambda key: describe(runs[key]), key="run_choice", on_change=follow_choice
    )
    return runs[wanted]
