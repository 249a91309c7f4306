"""Setting up a sweep, and watching those that were."""

import tomllib
from typing import Any

import streamlit as st
import tomli_w

from domainlock.data.naming import BUILT_IN, display_names
from domainlock.deciding.decision import counted
from domainlock.errors import ConfigError
from domainlock.inheriting import ADAPT_METHODS
from domainlock.locking import METHODS
from domainlock.runs.sweeps.grid import Grid
from domainlock.runs.sweeps.job import SweepJob
from pages.parts.shared.access import access
from pages.parts.shared.fields import several_of
from pages.parts.shared.memory import kept
from pages.parts.shared.notices import errors_as
from pages.parts.shared.own_domains import own_domains
from pages.parts.shared.widgets import download, one_of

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
    names = display_names([*BUILT_IN, *own_domains()])
    if adapts := one_of("Runs", ["Locks", "Adaptation"], **kept("sweep_kind")) == "Adaptation":
        titles = {name: method.title for name, method in ADAPT_METHODS.items()}
        methods = several_of("Methods", titles, ["regroup", "inheritune"], "sweep_adapt_methods")
    else:
        methods = several_of(
            "Methods", {name: METHODS[name].title for name in METHODS}, ["seal", "tdso"], "sweep_methods"
        )
    sources = several_of(
        f"{'Source' if adapts else 'Authorized'}, one at a time", names, list(names)[:1], "sweep_sources"
    )
    targets = several_of(f"{'Adapted to' if adapts else 'Against'} each of", names, list(names)[1:2], "sweep_targets")
    hint = "Each seed draws its own. The target's other classes are unknown."
    known = adapts and st.number_input("Known classes", 2, value=4, help=hint, **kept("sweep_known"))
    few, cluster = st.columns([1, 2])
    seeds = few.number_input("Seeds", 1, 20, 3, **kept("sweep_seeds"))
    hint = "In TOML. A list is swept over. A method's own setting applies to that method only."
    example = (
        'steps = 100\nvendor.negatives = ["splice", "suppress"]' if adapts else "steps = 400\nstrength = [0.1, 0.3, 1]"
    )
    typed = st.text_area(
        "Settings", placeholder=example, help=hint, **kept("sweep_adapt_toml" if adapts else "sweep_toml")
    )
    scheduler = cluster.text_input("Dask scheduler", placeholder="None: on this machine", **kept("sweep_scheduler"))
    pairs = [[source, target] for source in sources for target in targets if source != target]
    with errors_as("Not ready to sweep", "warning"):
        settings = _settings(typed)
        given = {"methods": methods, "pairs": pairs, "seeds": list(range(seeds)), "settings": settings}
        if adapts and isinstance(settings.get("vendor", {}), dict):
            vendor = settings.pop("vendor", {})
            given["vendor"] = vendor if "split" in vendor else {"known_count": known} | vendor
        cells = (grid := Grid.of(given)).cells()
        with st.container(horizontal=True):
            if st.button(f"Sweep {len(cells):,} runs", type="primary", icon=":material/play_arrow:"):
                access().resume(SweepJob.of(grid, scheduler.strip() or None))
                st.rerun()
            download("As a file for the command", tomli_w.dumps(given), "sweep.toml")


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
        st.info("A sweep trains every combination. Its runs appear under Runs, with error bars.", title="No sweep yet")
    for sweep, active in sweeps.items():
        record, counts = sweep.record, sweep.counts()
        with st.container(border=True):
            st.text(f"{record.title}\n{counted(counts)}")
            st.progress(counts["finished"] / max(1, counts.total()))
            for problem in filter(None, [sweep.status.cause, *map(": ".join, record.problems.items())][: _SHOWN + 1]):
                st.text(problem)
            common: dict[str, Any] = {"key": f"{active}:{sweep.path.name}", "args": (sweep,)}
            if active:
                st.button("Stop", icon=":material/pause:", on_click=access().stop, **common)
            elif counts["finished"] < counts.total():
                st.button("Resume", icon=":material/play_arrow:", on_click=access().resume, **common)
