"""The Adapt page's charts."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from domainlock.evaluation.open_set import excess_error_bound
from domainlock.evaluation.open_set_records import Inheritability
from domainlock.evaluation.plotting import DASHED, PALETTE, as_label
from pages.parts.shared.plotting import show_chart


def confusion_chart(counts: list[list[int]], classes: list[str]) -> None:
    names, table = [as_label(name) for name in (*classes, "unknown")], np.array(counts)
    axis = {"tickvals": list(range(len(names))), "ticktext": names, "showgrid": False, "zeroline": False}
    cells = go.Heatmap(
        z=table / table.sum(1, keepdims=True).clip(min=1),
        text=[[str(count or "") for count in row] for row in counts],
        texttemplate="%{text}" if len(names) <= 16 else None,
        colorscale=[(0, "rgba(0,114,178,0.03)"), (1, "#56B4E9")],
        showscale=False,
        hovertemplate="%{z:.0%} of %{y} called %{x}<extra></extra>",
    )
    show_chart(
        [cells],
        "Confusion matrix: each true class against the answers given",
        height=400,
        hovermode="closest",
        xaxis=axis | {"title": "Answer"},
        yaxis=axis | {"title": "True class", "autorange": "reversed"},
    )


def inheritability_chart(by_vendor: Mapping[str, Inheritability]) -> None:
    bars = []
    for (name, found), colour in zip(by_vendor.items(), PALETTE, strict=False):
        counts = np.array(found.histogram)
        centres = (np.arange(len(counts)) + 0.5) / len(counts)
        bars.append(go.Bar(x=centres, y=counts / counts.sum(), name=as_label(name), marker={"color": colour}))
    show_chart(
        bars,
        "How sure the vendor's model is of each target image",
        height=260,
        xaxis={"title": "Instance inheritability (w)", "range": [0, 1]},
        yaxis={"title": "Share of images", "tickformat": ".0%"},
    )


def bound_chart(pseudo_labels: int, vc_dimension: int, delta: float) -> None:
    counts = np.geomspace(10, max(1e4 * vc_dimension, 2 * pseudo_labels), 80)
    bounds = [excess_error_bound(count, vc_dimension, delta) for count in counts]
    ours = excess_error_bound(pseudo_labels, vc_dimension, delta)
    show_chart(
        [
            go.Scatter(x=counts, y=bounds, name="bound", line={"color": PALETTE[0]}),
            go.Scatter(x=counts[[0, -1]], y=[1, 1], name="says nothing above", mode="lines", line=DASHED),
            go.Scatter(
                x=[pseudo_labels], y=[ours], name="this run", mode="markers", marker={"color": PALETTE[2], "size": 12}
            ),
        ],
        "The bound on excess error falls as the number of pseudo-labels grows",
        height=260,
        hovermode="closest",
        xaxis={"title": "Pseudo-labels (m)", "type": "log", "dtick": 1},
        yaxis={"title": "Excess error (ε)", "type": "log", "dtick": 1},
    )
