"""The Map page's charts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go

from domainlock.data.thumbnails import data_url
from domainlock.evaluation.plotting import GREY, PALETTE, as_label, domain_colours, figure
from pages.parts.shared.widgets import show_figure

if TYPE_CHECKING:
    from torch import Tensor

    from domainlock.pipelines.map.feature_map import Ancestry, Placed, View
    from domainlock.pipelines.map.film import Frame

COLOURINGS = ("Domain", "Class", "Cluster", "Decision")

Look = tuple[str, str]  # A colour and a symbol.

_DECISIONS = {
    "authorized": (PALETTE[0], "circle"),
    "unauthorized": (PALETTE[2], "square"),
    "unknown": (PALETTE[4], "diamond"),
    "answered": (PALETTE[1], "triangle-up"),  # With no guard to judge it.
}
_SHAPES = ("circle", "square", "diamond", "triangle-up", "triangle-down", "star", "hourglass", "bowtie", "pentagon")
_SYMBOLS = [shape + filling for filling in ("", "-open", "-open-dot") for shape in _SHAPES]
_NEGATIVE_SYMBOLS = ["x", "cross", *_SYMBOLS[1:]]
_MARK = "#C2185B"
_MOST_IN_A_ROW = 12  # Of a legend's entries. More stand beside the chart, where they scroll.
_PICTURES_A_SIDE = (32, 17)
_GLIDE = {"frame": {"duration": 800, "redraw": False}, "transition": {"duration": 700}, "mode": "immediate"}


def usual_colouring(kind_of_run: str) -> str:
    return "Domain" if kind_of_run == "lock" else "Class"


def map_figure(view: View, colouring: str, lasso: bool, chosen: list[int], placed: Placed | None) -> go.Figure:
    places, groups = view.coordinates.numpy().round(2), _groups(view, colouring)
    chart = _plane(places, len(groups), "Each image and negative as a point; similar ones lie close together", 400)

    def add(points: Sequence[int], name: str, mode: str = "markers", **looks: Any) -> None:
        x, y = places[points].T.tolist()
        chart.add_scatter(x=x, y=y, name=as_label(name), mode=mode, **looks)

    texts = [
        as_label(f"{domain}: {label or file}" + f", cluster {cluster}" * bool(cluster))
        for (domain, file, label), cluster in zip(view.captions, view.clusters, strict=True)
    ]
    for name, (points, (colour, symbol)) in groups.items():
        symbols = [symbol if point < view.images or colouring == "Cluster" else "x" for point in points]
        hover: dict[str, Any] = {"text": [texts[point] for point in points], "hovertemplate": "%{text}<extra></extra>"}
        add(
            points,
            name,
            marker={"color": colour, "size": 7, "symbol": symbols, "opacity": 0.75},
            customdata=points,
            **hover,
        )
    ring: dict[str, Any] = {"hoverinfo": "skip", "marker": {"symbol": "circle-open", "size": 15, "color": _MARK}}
    if len(chosen) == 1 and (parents := view.parents_of(chosen[0])):
        add([parents[0], chosen[0], *parents[1:]], "negative and parents", "lines+markers", line_color=_MARK, **ring)
    elif chosen:
        add(chosen, "selected", **ring)
    if placed:
        star = {"symbol": "star", "size": 22, "color": _MARK, "line": {"color": "white", "width": 1}}
        x, y = placed.place
        chart.add_scatter(x=[x], y=[y], name="your image", mode="markers", marker=star, hoverinfo="skip")
    return chart.update_layout(dragmode="lasso" if lasso else "pan")


def with_thumbnails(chart: go.Figure, view: View) -> go.Figure:
    """One picture in each cell of a grid, so that none hides another. The dots stay beneath, to be clicked."""
    across, up = cell = np.ptp(view.coordinates.numpy(), axis=0) / _PICTURES_A_SIDE
    cells, points = np.unique(view.coordinates.numpy()[: len(view.thumbnails)] // cell, axis=0, return_index=True)
    common = {"xref": "x", "yref": "y", "sizex": across, "sizey": up, "xanchor": "center", "yanchor": "middle"}
    images = [
        common | {"x": x, "y": y, "source": data_url(view.thumbnails[point].numpy(), 48)}
        for (x, y), point in zip((cells + 0.5) * cell, points, strict=True)
    ]
    return chart.update_layout(images=images)


def film_figure(film: Sequence[tuple[Frame, Tensor]], colouring: str) -> go.Figure:
    """It opens on the latest frame, and plays in the browser."""
    from domainlock.pipelines.map.kept_negatives import NEGATIVES

    last, places = film[-1][0], np.stack([layout.numpy().round(2) for _, layout in film])
    is_negative = [
        domain == NEGATIVES and label is None for domain, label in zip(last.domains, last.labels, strict=True)
    ]
    names = last.domains if colouring == "Domain" else last.labels
    members = _members(
        None if negative else name or "(no class)" for name, negative in zip(names, is_negative, strict=True)
    )
    groups = _with_looks(members, _looks([name for name in members if name], colouring), NEGATIVES)
    chart = _plane(places.reshape(-1, 2), len(groups), "The same points at each step of training", 500)
    frames = []
    for (frame, _), layout in zip(film, places, strict=True):
        traces = [dict(zip("xy", layout[points].T.tolist(), strict=True)) for points, _ in groups.values()]
        frames.append(go.Frame(data=[go.Scatter(trace) for trace in traces], name=str(frame.step)))
    for trace, (name, (points, (colour, symbol))) in zip(frames[-1].data, groups.items(), strict=True):
        marker = {"color": colour, "size": 8, "symbol": "x" if is_negative[points[0]] else symbol, "opacity": 0.75}
        chart.add_scatter(x=trace.x, y=trace.y, name=as_label(name), mode="markers", marker=marker, hoverinfo="name")
    stops = [
        {"label": f"Step {frame.step:,}<br>{frame.note}", "method": "animate", "args": [[str(frame.step)], _GLIDE]}
        for frame, _ in film
    ]
    # Its labels are too long for its ticks, so only the current one shows.
    slider = {"steps": stops, "active": len(stops) - 1, "font": {"size": 1, "color": "rgba(0,0,0,0)"}}
    slider |= {
        "currentvalue": {"font": {"size": 15, "color": GREY}, "xanchor": "right"},
        "y": 0,
        "pad": {"t": 0, "l": 80},
    }
    play = {"label": "▶ Play", "method": "animate", "args": [None, _GLIDE]}
    menu = {"type": "buttons", "buttons": [play], "x": 0, "y": 0, "xanchor": "left", "yanchor": "top", "pad": {"t": 44}}
    return chart.update(frames=frames).update_layout(sliders=[slider], updatemenus=[menu | {"showactive": False}])


def activation_chart(ancestry: Ancestry, height: int = 220, dot: int = 5) -> None:
    ranks, changed = list(range(1, len(ancestry.first) + 1)), sum(ancestry.changed)
    alt = f"The negative differs from its first parent in {changed} activations"
    chart = figure([], alt, height, {"title": "Activations, strongest first"})
    chart.add_scatter(x=ranks, y=ancestry.first, name="first parent", line={"color": GREY, "width": dot / 2.5})
    dots = {"mode": "markers", "marker": {"color": _MARK, "size": dot}}
    chart.add_scatter(x=ranks[:changed], y=ancestry.negative[:changed], name="changed to", **dots)
    show_figure(chart.add_vrect(0, changed + 0.5, fillcolor=_MARK, opacity=0.14, line_width=0))


def _plane(places: np.ndarray, entries: int, alt: str, height: int) -> go.Figure:
    margins = 0.04 * np.ptp(places, axis=0)
    x, y = (
        {"visible": False, "range": ends} for ends in zip(places.min(0) - margins, places.max(0) + margins, strict=True)
    )
    chart = figure([], alt, height, x, y, showlegend=True, hovermode="closest")
    beside = {"orientation": "v", "x": 1, "y": 1, "yanchor": "top"}
    return chart.update_layout(legend=beside) if entries > _MOST_IN_A_ROW else chart


def _groups(view: View, colouring: str) -> dict[str, tuple[list[int], Look]]:
    names = {
        "Domain": [caption.domain if point < view.images else None for point, caption in enumerate(view.captions)],
        "Class": [caption.label for caption in view.captions],
        "Cluster": [f"cluster {cluster}" if cluster else None for cluster in view.clusters],
        "Decision": list[str | None](view.decisions),
    }[colouring]
    only_negatives = all(names[: view.images])
    rest = "made-up " * view.is_illustration + "negatives" if only_negatives else f"no {colouring.lower()}"
    return _with_looks(members := _members(names), _looks([name for name in members if name], colouring), rest)


def _members(names: Iterable[str | None]) -> dict[str | None, list[int]]:
    members = defaultdict(list)
    for point, name in enumerate(names):
        members[name].append(point)
    return members


def _looks(names: list[str], colouring: str) -> dict[str, Look]:
    if colouring == "Domain":
        return {name: (colour, "circle") for name, colour in zip(names, domain_colours(names), strict=True)}
    if colouring == "Decision":
        return {name: look for name, look in _DECISIONS.items() if name in names}
    symbols = _NEGATIVE_SYMBOLS if colouring == "Cluster" else _SYMBOLS
    ordered = sorted(names, key=lambda name: (len(name) if name[-1].isdigit() else 0, name))
    return dict(zip(ordered, cycle((colour, symbol) for symbol in symbols for colour in PALETTE)))


def _with_looks(
    members: Mapping[str | None, list[int]], looks: Mapping[str, Look], rest: str
) -> dict[str, tuple[list[int], Look]]:
    """The points and the look of each legend entry. What the colouring does not speak of is grey."""
    grey = {f"({rest})": (members[None], (GREY, "circle"))} if None in members else {}
    return grey | {name: (members[name], look) for name, look in looks.items()}
