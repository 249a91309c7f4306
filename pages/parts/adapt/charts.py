"""The Adapt page's charts."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from domainlock.evaluation.open_set import Inheritability, excess_error_bound
from domainlock.evaluation.plotting import PALETTE, as_label, bound_figure, figure, heat_map, named_axis
from pages.parts.shared.widgets import show_figure


def confusion_chart(counts: list[list[int]], classes: list[str]) -> None:
    names, table = (*classes, "unknown"), np.array(counts)
    shares, texts = table / table.sum(1, keepdims=True).clip(min=1), [[str(n or "") for n in row] for row in counts]
    alt = "Confusion matrix: each true class against the answers given"
    show_figure(heat_map(shares, texts, alt, 400, named_axis("Answer", names), named_axis("True class", names)))


def inheritability_chart(by_vendor: Mapping[str, Inheritability]) -> None:
    bars = []
    for (name, found), colour in zip(by_vendor.items(), PALETTE, strict=False):
        counts = np.array(found.histogram)
        centres = (np.arange(len(counts)) + 0.5) / len(counts)
        bars.append(go.Bar(x=centres, y=counts / counts.sum(), name=as_label(name), marker={"color": colour}))
    x, y = {"title": "Instance inheritability (w)", "range": [0, 1]}, {"title": "Share of images", "tickformat": ".0%"}
    show_figure(figure(bars, "How sure the vendor's model is of each target image", 260, x, y))


def bound_chart(pseudo_labels: int, vc_dimension: int, delta: float) -> None:
    counts = np.geomspace(10, max(1e4 * vc_dimension, 2 * pseudo_labels), 80)
    bounds = [excess_error_bound(count, vc_dimension, delta) for count in counts]
    alt = "The bound on excess error falls as the number of pseudo-labels grows"
    chart = bound_figure(counts, bounds, alt, "Pseudo-labels (m)", "Excess error (ε)")
    ours, marker = excess_error_bound(pseudo_labels, vc_dimension, delta), {"color": PALETTE[2], "size": 12}
    show_figure(chart.add_scatter(x=[pseudo_labels], y=[ours], name="this run", mode="markers", marker=marker))
