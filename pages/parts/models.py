"""Models held in the server. No first page waits for torch unless it needs one."""

from __future__ import annotations

import threading
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

import streamlit as st

from domainlock.runs.run import Run

if TYPE_CHECKING:
    from domainlock.runs.examiner import Examiner
    from domainlock.runs.maps.run_map import Recipe, RunMap, Stage, View


# What a run's two networks are called, by its kind.
NETWORK_NAMES = {
    "lock": {"before": "Unlocked", "after": "Locked"},
    "inherit": {"before": "Pre-trained", "after": "Inheritable"},
    "adapt": {"before": "Vendor's", "after": "Adapted"},
    "import": {"after": "Imported"},
}


@cache
def warm_up() -> None:
    """While the first page is being read, torch loads for the next."""
    threading.Thread(target=import_module, args=["domainlock.runs.maps.run_map"], daemon=True).start()


def identity_of(run: Run) -> str:
    """What to cache by. A sweep's cell that is deleted and trained again has the same id."""
    return f"{run.id} {run.created} {run.path}"


def examiner_of(run: Run) -> Examiner:
    return _examiner(identity_of(run), run)


def map_of(run: Run) -> RunMap:
    return _map(identity_of(run), run)


def view_of(run: Run, stage: Stage, recipe: Recipe, umap: bool) -> View:
    return _view(identity_of(run), run, stage, recipe, umap)


@st.cache_resource(max_entries=24, show_spinner=False)
def _view(identity: str, _run: Run, stage: Stage, recipe: Recipe, umap: bool) -> View:
    return map_of(_run).view(stage, recipe, umap)


@st.cache_resource(max_entries=6, show_spinner="Loading the model…")
def _examiner(identity: str, _run: Run) -> Examiner:
    from domainlock.runs.examiner import Examiner

    return Examiner(_run)


@st.cache_resource(max_entries=3, show_spinner="Loading the map…")
def _map(identity: str, _run: Run) -> RunMap:
    from domainlock.runs.maps.run_map import RunMap

    return RunMap(_run, examiner_of(_run))
