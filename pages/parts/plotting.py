"""What all charts share: colours, a frame, and names kept as text."""

import html
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from domainlock.data.naming import BUILT_IN

# Okabe and Ito's colour-blind-safe palette, with a purple in place of its faint yellow.
PALETTE = ("#0072B2", "#009E73", "#D55E00", "#CC79A7", "#E69F00", "#56B4E9", "#7F5AB6")
GREY = "#8A8F98"
_LEGIBLE = {"size": 14}  # From the back of a room.


def as_text(name: str) -> str:
    """Plotly reads some HTML in its labels."""
    return html.escape(name, quote=False)


def domain_colours(names: Sequence[str]) -> list[str]:
    """A built-in domain has one colour in every run. Others take those that are left."""
    fixed = {name: colour for name, colour in zip(BUILT_IN, PALETTE, strict=False) if name in names}
    spare = cycle([colour for colour in PALETTE if colour not in fixed.values()])
    return [fixed.get(name) or next(spare) for name in names]


def figure(traces: list[Any], **layout: Any) -> go.Figure:
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0, "font": _LEGIBLE}
    frame = {"legend": legend, "margin": {"l": 0, "r": 8, "t": 30, "b": 0}, "hovermode": "x unified", "font": _LEGIBLE}
    axes = {axis: {"tickfont": _LEGIBLE, "automargin": True} | layout.pop(axis, {}) for axis in ("xaxis", "yaxis")}
    # Dragging would zoom, and would catch a finger that wants to scroll.
    return go.Figure(traces, frame | {"dragmode": False} | axes | layout)


def show_figure(
    chart: go.Figure, alt: str, options: Mapping[str, Any] | None = None, downloadable: bool = True
) -> None:
    """The camera button saves it in the browser, at the shape of a slide."""
    slide = {"format": "png", "filename": "domainlock-chart", "width": 800, "height": 450, "scale": 3}
    config: dict[str, Any] = {"modeBarButtons": [["toImage"]], "toImageButtonOptions": slide, "displaylogo": False}
    config |= {"scrollZoom": bool(options)} | ({} if downloadable else {"displayModeBar": False})
    st.plotly_chart(chart, config=config, alt=alt, **(options or {}))


def show_chart(
    traces: list[Any], alt: str, options: Mapping[str, Any] | None = None, downloadable: bool = True, **layout: Any
) -> None:
    show_figure(figure(traces, **layout), alt, options, downloadable)
