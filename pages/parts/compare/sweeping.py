"""Setting up a sweep, and watching those that were."""

import tomllib
from typing import Any

import streamlit as st
import tomli_w

from domainlock.data.naming import BUILT_IN, display_names
from domainlock.errors import ConfigError, DomainLockError
from domainlock.locking import METHODS
from domainlock.runs.sweeps.grid import Grid
from domainlock.runs.sweeps.job import SweepJob
from pages.parts.shared.access import access
from pages.parts.shared.memory import kept
from pages.parts.shared.notices import notice
from pages.parts.shared.own_domains import own_domains

_SHOWN = 5


def sweep_page() -> None:
    access().require_host()
    form, progress = st.columns(2, gap="large")
    with form:
        _form()
    with progress:
        active = any(sweep.status.active for sweep in SweepJob.listed()[:_SHOWN])
        st.fragment(_progress, run_every=2 if active else None)(active)


def _form() -> None:
    locations = [*BUILT_IN, *own_domains()]
    names = dict(zip(locations, display_names(locations), strict=True))

    def present(chosen: list[str]) -> list[str]:
        return [location for location in chosen if location in names]

    methods = st.multiselect(
        "Methods", METHODS, ["seal", "tdso"], lambda name: METHODS[name].title,
        **kept("sweep_methods", lambda names: [name for name in names if name in METHODS]),
    )  # fmt: skip
    sources = st.multiselect(
        "Authorized, one at a time", names, locations[:1], names.__getitem__, **kept("sweep_sources", present)
    )
    targets = st.multiselect(
        "Against each of", names, locations[1:2], names.__getitem__, **kept("sweep_targets", present)
    )
    few, cluster = st.columns([1, 2])
    seeds = few.number_input("Seeds", 1, 20, 3, **kept("sweep_seeds"))
    hint = "In TOML. A list is swept over. A method's own setting applies to that method only."
    typed = st.text_area(
        "Settings", placeholder="steps = 400\nstrength = [0.1, 0.3, 1]", help=hint, **kept("sweep_toml")
    )
    scheduler = cluster.text_input("Dask scheduler", placeholder="None: on this machine", **kept("sweep_scheduler"))
    pairs = [[source, target] for source in sources for target in targets if source != target]
    try:
        given = {"methods": methods, "pairs": pairs, "seeds": list(range(seeds)), "settings": _settings(typed)}
        cells = (grid := Grid.of(given)).cells()
    except DomainLockError as error:
        notice("warning", "Not ready to sweep", str(error))
        return
    with st.container(horizontal=True):
        if st.button(f"Sweep {len(cells):,} runs", type="primary", icon=":material/play_arrow:"):
            access().resume(SweepJob.of(grid, scheduler.strip() or None))
            st.rerun()
        label = "As a file for the command"
        st.download_button(label, tomli_w.dumps(given), "sweep.toml", on_click="ignore", icon=":material/download:")


def _settings(typed: str) -> dict[str, Any]:
    try:
        return tomllib.loads(typed)
    except ValueError as error:
        raise ConfigError(f"The settings are not TOML: {error}.") from None


def _progress(was_active: bool) -> None:
    access().require_host()
    sweeps = {sweep: sweep.status.active for sweep in SweepJob.listed()[:_SHOWN]}
    if any(sweeps.values()) != was_active:
        st.rerun()  # The whole page, to set or clear the timer.
    if not sweeps:
        st.info(
            "A sweep trains every combination, and its runs appear under Runs with error bars.", title="No sweep yet"
        )
    for sweep, active in sweeps.items():
        record, counts = sweep.record, sweep.counts()
        with st.container(border=True):
            st.text(f"{record.title}\n{', '.join(f'{count:,} {state}' for state, count in sorted(counts.items()))}")
            st.progress(counts["finished"] / max(1, counts.total()))
            for problem in filter(None, [sweep.status.cause, *map(": ".join, record.problems.items())][: _SHOWN + 1]):
                st.text(problem)
            common: dict[str, Any] = {"key": f"{active}:{sweep.path.name}", "args": (sweep,)}
            if active:
                st.button("Stop", icon=":material/pause:", on_click=access().stop, **common)
            elif counts["finished"] < counts.total():
                st.button("Resume", icon=":material/play_arrow:", on_click=access().resume, **common)
