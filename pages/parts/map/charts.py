"""The Map page's charts."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import plotly.graph_objects as go

from domainlock.evaluation.plotting import GREY, PALETTE, as_label, domain_colours, figure
from pages.parts.shared.widgets import show_figure

if TYPE_CHECKING:
    from domainlock.pipelines.map.feature_map import Ancestry, View

COLOURINGS = ("Domain", "Class", "Cluster", "Decision")

_DECISIONS = {
    "authorized": (PALETTE[0], "circle"),
    "unauthorized": (PALETTE[2], "square"),
    "unknown": (PALETTE[4], "diamond"),
    "answered": (PALETTE[1], "triangle-up"),  # With no guard to judge it.
}
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "pentagon")
_MARK = "#C2185B"


def map_figure(
    view: View, colouring: str, lasso: bool, chosen: list[int], parents: list[int], upload: list[float] | None
) -> go.Figure:
    places, images, hidden = view.coordinates.tolist(), len(view.captions) - len(view.parents), {"visible": False}
    alt = "Each image and negative as a point; similar ones lie close together"
    chart = figure([], alt, 480, hidden, hidden, showlegend=True, hovermode="closest")

    def add(points: Sequence[int], name: str, mode: str = "markers", **looks: Any) -> None:
        x, y = ([places[point][axis] for point in points] for axis in (0, 1))
        chart.add_scatter(x=x, y=y, name=as_label(name), mode=mode, **looks)

    texts = [as_label(f"{domain}: {label or file}") for domain, file, label in view.captions]
    for name, (points, colour, symbol) in _groups(view, colouring).items():
        marker = {"color": colour, "size": 7, "symbol": [symbol if point < images else "x" for point in points]}
        hover: dict[str, Any] = {"text": [texts[point] for point in points], "hovertemplate": "%{text}<extra></extra>"}
        add(points, name, marker=marker | {"opacity": 0.75}, customdata=points, **hover)
    ring: dict[str, Any] = {"hoverinfo": "skip", "marker": {"symbol": "circle-open", "size": 15, "color": _MARK}}
    if parents:
        add([parents[0], chosen[0], *parents[1:]], "negative and parents", "lines+markers", line_color=_MARK, **ring)
    elif chosen:
        add(chosen, "selected", **ring)
    if upload:
        star = {"symbol": "star", "size": 22, "color": _MARK, "line": {"color": "white", "width": 1}}
        chart.add_scatter(x=upload[:1], y=upload[1:], name="your image", mode="markers", marker=star, hoverinfo="skip")
    return chart.update_layout(dragmode="lasso" if lasso else "pan")


def activation_chart(ancestry: Ancestry, height: int = 220) -> None:
    ranks, changed = list(range(1, len(ancestry.first) + 1)), sum(ancestry.changed)
    alt = f"The negative differs from its first parent in {changed} activations"
    chart = figure([], alt, height, {"title": "Activations, strongest first"})
    chart.add_scatter(x=ranks, y=ancestry.first, name="first parent", line_color=GREY)
    dots = {"mode": "markers", "marker": {"color": _MARK, "size": 3}}
    chart.add_scatter(x=ranks[:changed], y=ancestry.negative[:changed], name="changed to", **dots)
    show_figure(chart.add_vrect(0, changed + 0.5, fillcolor=_MARK, opacity=0.08, line_width=0))


def _groups(view: View, colouring: str) -> dict[str, tuple[list[int], str, str]]:
    """The points, colour and symbol of each legend entry. What the colouring does not speak of is grey."""
    images = len(view.captions) - len(view.parents)
    members: dict[str | None, list[int]] = defaultdict(list)
    for point, (caption, cluster) in enumerate(zip(view.captions, view.clusters, strict=True)):
        domain, group = caption.domain if point < images else None, f"cluster {cluster}" if cluster else None
        members[(domain, caption.label, group, view.decisions[point])[COLOURINGS.index(colouring)]].append(point)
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
