"""Models held in the server. No first page waits for torch unless it needs one."""

import threading
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

import streamlit as st

if TYPE_CHECKING:
    from domainlock.evaluation.explaining import Explainer
    from domainlock.pipelines.map.feature_map import FeatureMap, Stage, View
    from domainlock.pipelines.map.kept_negatives import NegativeRecipe


@cache
def warm_up() -> None:
    """While the first page is being read, torch loads for the next."""
    threading.Thread(target=import_module, args=["domainlock.pipelines.map.feature_map"], daemon=True).start()


def identity_of(run: Any) -> str:
    """What to cache by. A sweep's cell that is deleted and trained again has the same id."""
    return f"{run.id} {run.created} {run.path}"


def explainer_of(run: Any) -> Explainer:
    return _explainer(identity_of(run), run)


def map_of(run: Any) -> FeatureMap:
    return _map(identity_of(run), run)


def view_of(run: Any, stage: Stage, recipe: NegativeRecipe) -> View:
    return _view(identity_of(run), run, stage, recipe)


@st.cache_resource(max_entries=24, show_spinner="Laying out the map…")
def _view(identity: str, _run: Any, stage: Stage, recipe: NegativeRecipe) -> View:
    return map_of(_run).view(stage, recipe)


@st.cache_resource(max_entries=6, show_spinner="Loading the model…")
def _explainer(identity: str, _run: Any) -> Explainer:
    return _run.explainer()


@st.cache_resource(max_entries=4, show_spinner="Loading the map…")
def _map(identity: str, _run: Any) -> FeatureMap:
    return _run.feature_map(explainer_of(_run))
