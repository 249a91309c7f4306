"""What all charts share: colours, a frame, and names kept as text."""

import html
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import plotly.graph_objects as go

from domainlock.data.naming import BUILT_IN

# Okabe and Ito's colour-blind-safe palette, with a purple in place of its faint yellow.
PALETTE = ("#0072B2", "#009E73", "#D55E00", "#CC79A7", "#E69F00", "#56B4E9", "#7F5AB6")
GREY = "#8A8F98"
DASHED = {"color": GREY, "width": 1, "dash": "dash"}
SHARES = {"range": [-0.02, 1.03], "tickformat": ".0%", "hoverformat": ".1%"}  # An axis.
_LEGIBLE = {"size": 14}  # From the back of a room.


_AXIS = {"tickfont": _LEGIBLE, "automargin": True}
_HEAT = [(0, "rgba(86,180,233,0.06)"), (1, PALETTE[5])]


def as_label(name: str) -> str:
    """Plotly reads some HTML in its labels."""
    return html.escape(name, quote=False)


def domain_colours(names: Sequence[str]) -> list[str]:
    """A built-in domain has one colour in every run. Others take those that are left."""
    fixed = {name: colour for name, colour in zip(BUILT_IN, PALETTE, strict=False) if name in names}
    spare = cycle([colour for colour in PALETTE if colour not in fixed.values()])
    return [fixed.get(name) or next(spare) for name in names]


def rule(axis: str, at: float) -> dict[str, Any]:
    """A dashed line across a chart, where `axis` has this value."""
    across = "y" if axis == "x" else "x"
    ends = {f"{across}0": 0, f"{across}1": 1, f"{axis}0": at, f"{axis}1": at}
    return {"type": "line", "line": DASHED, f"{across}ref": "paper", **ends}


def figure(traces: list[Any], alt: str, height: int, x: Any = None, y: Any = None, **layout: Any) -> go.Figure:
    """`alt` says what it shows, for those who cannot see it. `x` and `y` lay out the axes."""
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0, "font": _LEGIBLE}
    frame = {"legend": legend, "margin": {"l": 0, "r": 8, "t": 30, "b": 0}, "hovermode": "x unified", "font": _LEGIBLE}
    axes = {"xaxis": _AXIS | (x or {}), "yaxis": _AXIS | (y or {})}
    # Dragging would zoom, and would catch a finger that wants to scroll.
    return go.Figure(traces, frame | {"dragmode": False, "meta": alt, "height": height} | axes | layout)


def named_axis(title: str, names: Sequence[str]) -> dict[str, Any]:
    ticks = {"tickvals": list(range(len(names))), "ticktext": list(map(as_label, names))}
    return ticks | {"title": title, "showgrid": False, "zeroline": False}


def heat_map(shares: Any, texts: Any, alt: str, height: int, x: dict[str, Any], y: dict[str, Any]) -> go.Figure:
    """`shares` run from 0 to 1."""
    cells = go.Heatmap(z=shares, text=texts, zmin=0, zmax=1, showscale=False, colorscale=_HEAT, xgap=2, ygap=2)
    cells.update(texttemplate="%{text}" * (len(shares[0]) <= 16), hovertemplate="%{y}, %{x}: %{z:.0%}<extra></extra>")
    return figure([cells], alt, height, x, y | {"autorange": "reversed"}, hovermode="closest")


def bound_figure(counts: Any, bounds: Sequence[float], alt: str, counted: str, bounded: str) -> go.Figure:
    """A bound on an error, against a number of images. Above the dashed line, it says nothing."""
    line = go.Scatter(x=counts, y=bounds, name="bound", line={"color": PALETTE[0]})
    x, y = ({"type": "log", "title": title, "dtick": 1} for title in (counted, bounded))
    return figure([line], alt, 260, x, y | {"hoverformat": ".3g"}, shapes=[rule("y", 1)])
