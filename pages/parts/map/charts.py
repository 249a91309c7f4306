"""The Map page's charts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import plotly.graph_objects as go

from domainlock.evaluation.plotting import GREY, PALETTE, as_label, domain_colours
from pages.parts.shared.plotting import show_chart

if TYPE_CHECKING:
    from domainlock.pipelines.map.feature_map import Ancestry, View

COLOURINGS = ("Domain", "Class", "Cluster", "Decision")

_DECISIONS = {
    "authorized": (PALETTE[0], "circle"),
    "unauthorized": (PALETTE[2], "square"),
    "unknown": (PALETTE[4], "diamond"),
    "answered": (PALETTE[1], "triangle-up"),  # With no guard to judge it.
    "refused": (PALETTE[3], "pentagon"),
}
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "pentagon")
_MARK = "#C2185B"


def map_chart(
    view: View,
    colouring: str,
    lasso: bool,
    chosen: Sequence[int],
    parents: Sequence[int],
    upload: Sequence[float] | None,
    on_select: Callable[[], None],
) -> None:
    places = view.coordinates.tolist()
    images = len(places) - len(view.parents)

    def at(points: Sequence[int]) -> dict[str, list[float]]:
        return {"x": [places[point][0] for point in points], "y": [places[point][1] for point in points]}

    traces = []
    for name, (points, colour, symbol) in _groups(view, colouring).items():
        texts = [
            as_label(f"{view.captions[p].domain}: {view.captions[p].label or view.captions[p].file}") for p in points
        ]
        marker = {
            "color": colour,
            "size": 7,
            "opacity": 0.75,
            "symbol": [symbol if p < images else "x" for p in points],
        }
        traces.append(
            go.Scatter(
                **at(points), name=as_label(name), mode="markers", marker=marker, customdata=points, text=texts,
                hovertemplate="%{text}<extra></extra>",
            )
        )  # fmt: skip
    ring: dict[str, Any] = {"hoverinfo": "skip", "marker": {"symbol": "circle-open", "size": 15, "color": _MARK}}
    if parents:
        path = [parents[0], chosen[0], *parents[1:]]
        traces.append(
            go.Scatter(**at(path), name="negative and parents", mode="lines+markers", line={"color": _MARK}, **ring)
        )
    elif chosen:
        traces.append(go.Scatter(**at(chosen), name="selected", mode="markers", **ring))
    if upload:
        star = {"symbol": "star", "size": 22, "color": _MARK, "line": {"color": "white", "width": 1}}
        traces.append(
            go.Scatter(x=upload[:1], y=upload[1:], name="your image", mode="markers", marker=star, hoverinfo="skip")
        )
    show_chart(
        traces,
        "Each image and negative as a point; similar ones lie close together",
        {"key": "map", "on_select": on_select, "selection_mode": "lasso" if lasso else "points"},
        height=480,
        showlegend=True,
        hovermode="closest",
        dragmode="lasso" if lasso else "pan",
        xaxis={"visible": False},
        yaxis={"visible": False},
    )


def activation_chart(ancestry: Ancestry, height: int = 220) -> None:
    ranks = list(range(1, len(ancestry.first) + 1))
    changed = sum(ancestry.changed)
    dots = {"mode": "markers", "marker": {"color": _MARK, "size": 3}}
    show_chart(
        [
            go.Scatter(x=ranks, y=ancestry.first, name="first parent", line={"color": GREY}),
            go.Scatter(x=ranks[:changed], y=ancestry.negative[:changed], name="changed to", **dots),
        ],
        f"The negative differs from its first parent in {changed} activations",
        height=height,
        shapes=[
            {"type": "rect", "x0": 0, "x1": changed + 0.5, "yref": "paper", "y0": 0, "y1": 1, "fillcolor": _MARK,
             "opacity": 0.08, "line": {"width": 0}}
        ],
        xaxis={"title": "Activations, strongest first"},
    )  # fmt: skip


def _groups(view: View, colouring: str) -> dict[str, tuple[list[int], str, str]]:
    """The points, colour and symbol of each legend entry. What the colouring does not speak of is grey."""
    images = len(view.captions) - len(view.parents)
    members: dict[str | None, list[int]] = defaultdict(list)
    for point, (caption, cluster) in enumerate(zip(view.captions, view.clusters, strict=True)):
        names = {
            "Domain": caption.domain if point < images else None,
            "Class": caption.label,
            "Cluster": None if cluster is None else f"cluster {cluster}",
            "Decision": view.decisions[point],
        }
        members[names[colouring]].append(point)
    named = [name for name in members if name is not None]
    if colouring == "Domain":
        looks = dict(zip(named, ((colour, "circle") for colour in domain_colours(named)), strict=True))
    elif colouring == "Decision":
        looks = {name: look for name, look in _DECISIONS.items() if name in members}
    else:
        looks = dict(zip(sorted(named), cycle((colour, symbol) for symbol in _SYMBOLS for colour in PALETTE)))
    rest = "images" if colouring == "Cluster" else "negatives" if colouring == "Domain" else "no class"
    grey = {f"({rest})": (members[None], GREY, "circle")} if None in members else {}
    return grey | {name: (members[name], *look) for name, look in looks.items()}
