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


def as_text(name: str) -> str:
    """Plotly reads some HTML in its labels."""
    return html.escape(name, quote=False)


def domain_colours(names: Sequence[str]) -> list[str]:
    """A built-in domain has one colour in every run. Others take those that are left."""
    fixed = {name: colour for name, colour in zip(BUILT_IN, PALETTE, strict=False) if name in names}
    spare = cycle([colour for colour in PALETTE if colour not in fixed.values()])
    return [fixed.get(name) or next(spare) for name in names]


def show_chart(traces: list[Any], alt: str, options: Mapping[str, Any] | None = None, **layout: Any) -> None:
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0}
    frame = {"legend": legend, "margin": {"l": 0, "r": 8, "t": 30, "b": 0}, "hovermode": "x unified"}
    config = {"displayModeBar": False, "scrollZoom": bool(options)}
    st.plotly_chart(go.Figure(traces, frame | layout), config=config, alt=alt, **(options or {}))
