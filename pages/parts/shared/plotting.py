"""Showing a chart."""

from collections.abc import Mapping
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from domainlock.evaluation.plotting import figure


def show_figure(chart: go.Figure, options: Mapping[str, Any] | None = None, downloadable: bool = True) -> None:
    """The camera button saves it in the browser, at the shape of a slide."""
    slide = {"format": "png", "filename": "domainlock-chart", "width": 800, "height": 450, "scale": 3}
    config: dict[str, Any] = {"modeBarButtons": [["toImage"]], "toImageButtonOptions": slide, "displaylogo": False}
    config |= {"scrollZoom": bool(options)} | ({} if downloadable else {"displayModeBar": False})
    st.plotly_chart(chart, config=config, alt=chart.layout.meta, **(options or {}))


def show_chart(
    traces: list[Any], alt: str, options: Mapping[str, Any] | None = None, downloadable: bool = True, **layout: Any
) -> None:
    show_figure(figure(traces, alt, **layout), options, downloadable)
