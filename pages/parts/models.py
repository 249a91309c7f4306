"""Models held in the server. Torch loads only when a page first needs one."""

from __future__ import annotations

from typing import TYPE_CHECKING

import streamlit as st

from domainlock.runs.run import Run

if TYPE_CHECKING:
    from domainlock.runs.examiner import Examiner
    from domainlock.runs.maps.run_map import RunMap


# What a run's two networks are called, by its kind.
NETWORK_NAMES = {
    "lock": {"before": "Unlocked", "after": "Locked"},
    "inherit": {"before": "Pre-trained", "after": "Inheritable"},
    "adapt": {"before": "Vendor's", "after": "Adapted"},
    "import": {"after": "Imported"},
}


def examiner_of(run: Run) -> Examiner:
    return _examiner(run.id, run)


def map_of(run: Run) -> RunMap:
    return _map(run.id, run)


@st.cache_resource(max_entries=2, show_spinner="Loading the model…")
def _examiner(run_id: str, _run: Run) -> Examiner:
    from domainlock.runs.examiner import Examiner

    return Examiner(_run)


@st.cache_resource(max_entries=2, show_spinner="Loading the map…")
def _map(run_id: str, _run: Run) -> RunMap:
    from domainlock.runs.maps.run_map import RunMap

    return RunMap(_run, examiner_of(_run))
