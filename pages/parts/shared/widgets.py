"""Streamlit's widgets, as every page uses them."""

from collections.abc import Iterable
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from domainlock.data.decoding import Pixels
from domainlock.data.thumbnails import data_url


def one_of(label: str, options: Iterable[Any], default: Any = None, **more: Any) -> Any:
    """One option is always chosen, by default the first. The options may map each value to its title."""
    titles: dict[str, Any] = {"format_func": options.__getitem__} if isinstance(options, dict) else {}
    return st.segmented_control(label, options, default=default or next(iter(options)), required=True, **titles | more)


def download(label: str, content: Any, file_name: str, **more: Any) -> None:
    more.setdefault("icon", ":material/download:")
    st.download_button(label, content, file_name, on_click="ignore", **more)


def link(label: str, page: str, icon: str, **query: str) -> None:
    st.page_link(f"pages/{page}.py", label=label, icon=f":material/{icon}:", query_params=query)


def picture(pixels: Pixels, width: int, alt: str, caption: str | None = None) -> None:
    st.image(data_url(pixels, 64 if width <= 64 else 128), caption, width, alt=alt)


def show_figure(chart: go.Figure, downloadable: bool = True, **options: Any) -> None:
    """The camera button saves it in the browser, at the shape of a slide."""
    slide = {"format": "png", "filename": "domainlock-chart", "width": 800, "height": 450, "scale": 3}
    config: dict[str, Any] = {"modeBarButtons": [["toImage"]], "toImageButtonOptions": slide, "displaylogo": False}
    config |= {"scrollZoom": bool(options)} | ({} if downloadable else {"displayModeBar": False})
    st.plotly_chart(chart, config=config, alt=chart.layout.meta, **options)
