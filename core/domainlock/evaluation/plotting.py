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


def figure(traces: list[Any], alt: str, **layout: Any) -> go.Figure:
    """`alt` says what it shows, for those who cannot see it."""
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0, "font": _LEGIBLE}
    frame = {"legend": legend, "margin": {"l": 0, "r": 8, "t": 30, "b": 0}, "hovermode": "x unified", "font": _LEGIBLE}
    axes = {axis: {"tickfont": _LEGIBLE, "automargin": True} | layout.pop(axis, {}) for axis in ("xaxis", "yaxis")}
    # Dragging would zoom, and would catch a finger that wants to scroll.
    return go.Figure(traces, frame | {"dragmode": False, "meta": alt} | axes | layout)
