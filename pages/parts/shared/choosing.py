"""Which run a page shows. The address holds its id, so a reload or a link finds it again."""

import time
from typing import Any, Literal, NoReturn

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from domainlock.pipelines.lock.config import DEMO, DEMO_METHOD, LockConfig
from domainlock.pipelines.open_set.config import CLIENT_DEMO, VENDOR_DEMO, AdaptConfig, InheritConfig
from domainlock.runs.catalogue import is_recorded
from domainlock.runs.run import Run
from domainlock.runs.stored import Stored
from pages.parts.shared.access import SERVER, access, is_host
from pages.parts.shared.memory import visitor
from pages.parts.shared.notices import warn
from pages.parts.shared.widgets import link


def own_run() -> Run | None:
    """The one that this guest queued last."""
    room = SERVER.room
    return room.run_of(visitor().id) if room else None


def describe(run: Any, own: Run | None = None) -> str:
    if is_recorded(run):
        return f"Recorded · {run.title}"
    when = time.strftime("%d %b %H:%M:%S", time.localtime(run.created))
    return f"{'Your run · ' * (run == own)}{run.name or run.title} ({when})"


def go_to(run: Stored, page: str | None = None) -> NoReturn:
    st.switch_page(f"pages/{page or run.page}.py", query_params={"run": run.id})


def demo_button() -> None:
    hint = "A few minutes at most, with no download and no GPU."
    if is_host() and st.button("Train the live demo", type="primary", icon=":material/play_arrow:", help=hint):
        go_to(access().start(LockConfig.from_settings(DEMO | {"method": DEMO_METHOD})))


def open_set_demo_button(kind: Literal["primary", "secondary"] = "secondary") -> None:
    if is_host() and st.button("Run the open-set demo", type=kind, icon=":material/play_arrow:"):
        vendor = access().start(InheritConfig.from_settings(VENDOR_DEMO))
        go_to(access().start(AdaptConfig.from_settings(CLIENT_DEMO | {"vendor": vendor.path})))


def heading(title: str) -> DeltaGenerator:
    """The page's title. Returns the space beside it."""
    left, right = st.columns([1, 2], vertical_alignment="bottom")
    left.header(title, anchor=False)
    return right


def choose_run(slot: DeltaGenerator, kind: type[Stored], prefer_finished: bool = False) -> Any:
    """Ends the page if the address names a run that cannot be shown. Every kind has a recorded one."""
    own = own_run()
    every = {run.id: run for run in sorted(access().visible_runs(), key=lambda run: run != own)}
    runs = {key: run for key, run in every.items() if isinstance(run, kind)}
    wanted = st.query_params.get("run")
    if wanted is not None and wanted not in runs:
        if wanted in every:
            go_to(every[wanted])
        why = "not on this machine" if is_host() else "not shared"
        warn("There is no such run", f"The link names the run {wanted}, which is {why}.")
        link("See the runs", "home", "home")
        st.stop()
    # A guest's own run comes before the one that was last shown.
    wanted = wanted or (None if own else st.session_state.get("shown_run"))
    if wanted not in runs:
        room = SERVER.room
        live = room.news().live if room and not is_host() and own is None else []
        preferred = (run for run in runs.values() if run.finished) if prefer_finished else live
        wanted = next((run.id for run in preferred if run.id in runs), next(iter(runs)))

    def follow_choice() -> None:
        others = {key: value for key, value in st.query_params.items() if key != "step"}
        st.query_params.from_dict(others | {"run": st.session_state["run_choice"]})

    st.session_state["shown_run"] = st.session_state["run_choice"] = wanted
    if st.query_params.get("run") != wanted:
        st.query_params["run"] = wanted
        if not is_host():
            st.rerun()  # The links above a guest's page leave out the run in the address.
    row, run = slot.container(horizontal=True, vertical_alignment="bottom"), runs[wanted]
    row.selectbox(
        "Run", runs, format_func=lambda key: describe(runs[key], own), key="run_choice", on_change=follow_choice,
        label_visibility="collapsed",
    )  # fmt: skip
    if (room := SERVER.room) and is_host() and not is_recorded(run):
        st.session_state["sharing"] = is_shared = room.shows(run)
        hint = "Whether guests see this run."
        row.toggle("Shared", key="sharing", on_change=lambda: access().share(run, not is_shared), help=hint)
    return run


def choose_finished_run(slot: DeltaGenerator, kind: type[Stored]) -> Any:
    run = choose_run(slot, kind, prefer_finished=True)
    if not run.finished:
        st.info(f"This page needs a run that has finished. This one's state: {run.standing}.", title="No model yet")
        link("Go to the run", run.page, "monitoring", run=run.id)
        st.stop()
    return run
