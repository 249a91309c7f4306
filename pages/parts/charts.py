"""The Train page's charts."""

import html
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from domainlock.data.naming import BUILT_IN
from domainlock.runs.records import Point, SampleWeights, Setup

# Okabe and Ito's colour-blind-safe palette, with a purple in place of its faint yellow.
_PALETTE = ("#0072B2", "#009E73", "#D55E00", "#CC79A7", "#E69F00", "#56B4E9", "#7F5AB6")
_GREY = "#8A8F98"


def domain_colours(names: Sequence[str]) -> list[str]:
    """A built-in domain has one colour in every run. Others take those that are left."""
    fixed = {name: colour for name, colour in zip(BUILT_IN, _PALETTE, strict=False) if name in names}
    spare = cycle([colour for colour in _PALETTE if colour not in fixed.values()])
    return [fixed.get(name) or next(spare) for name in names]


def accuracy_chart(setup: Setup, points: Sequence[Point]) -> None:
    steps = [point.step for point in points]
    lines = []
    colours = domain_colours([domain.name for domain in setup.domains])
    for index, (domain, colour) in enumerate(zip(setup.domains, colours, strict=True)):
        name = html.escape(domain.name, quote=False) + (" (authorized)" if domain.authorized else "")
        common = {"x": steps, "legendgroup": str(index), "mode": "lines" if len(steps) > 1 else "markers"}
        unlocked, locked = (
            [point.baseline[index] for point in points],
            [point.network[index] for point in points],
        )
        dashed = {"color": colour, "dash": "dot", "width": 2}
        lines.append(
            go.Scatter(y=unlocked, name=f"{name}, unlocked", line=dashed, showlegend=False, **common)
        )
        lines.append(go.Scatter(y=locked, name=name, line={"color": colour, "width": 3.5}, **common))
    key = {"color": _GREY, "dash": "dot", "width": 2}
    lines.append(go.Scatter(x=[None], y=[None], mode="lines", name="unlocked baseline", line=key))
    chance = 1 / len(setup.classes)
    rule = {"type": "line", "line": {"color": _GREY, "width": 1, "dash": "dash"}, "layer": "below"}
    note = {"showarrow": False, "xanchor": "left", "font": {"color": _GREY}}
    shapes = [rule | {"xref": "paper", "x0": 0, "x1": 1, "y0": chance, "y1": chance}]
    notes = [note | {"text": "chance", "xref": "paper", "x": 0, "y": chance, "yanchor": "top"}]
    if 0 < (start := setup.shared_steps) < setup.plan.steps:
        shapes.append(rule | {"yref": "paper", "y0": 0, "y1": 1, "x0": start, "x1": start})
        notes.append(
            note | {"text": "the lock starts", "yref": "paper", "x": start, "y": 0, "yanchor": "bottom"}
        )
    _show(
        lines,
        "Held-out accuracy on each domain during training, beside the unlocked baseline and chance",
        height=380,
        xaxis={"title": "Training step", "range": [0, setup.plan.steps]},
        yaxis={
            "title": "Held-out accuracy",
            "range": [-0.02, 1.03],
            "tickformat": ".0%",
            "hoverformat": ".1%",
        },
        shapes=shapes,
        annotations=notes,
    )


def loss_chart(setup: Setup, points: Sequence[Point]) -> None:
    names = dict.fromkeys(name for point in points for name in point.losses)
    lines = [
        go.Scatter(
            x=[point.step for point in points],
            y=[point.losses.get(name) for point in points],
            name=f"{name} loss",
            mode="lines",
            line={"color": colour},
        )
        for name, colour in zip(names, cycle((_GREY, *reversed(_PALETTE))), strict=False)
    ]
    _show(
        lines,
        "Each term of the training loss by step",
        height=380,
        showlegend=True,
        xaxis={"title": "Training step", "range": [0, setup.plan.steps]},
        yaxis={"title": "Loss", "rangemode": "tozero", "hoverformat": ".3f"},
    )


def weight_chart(sample: SampleWeights) -> None:
    count = len(sample.weights)
    ranks = list(range(1, count + 1))
    equal = {"color": _GREY, "dash": "dash", "width": 1}
    _show(
        [
            go.Bar(x=ranks, y=sample.weights, name="weight (U)", marker={"color": _PALETTE[-1]}),
            go.Scatter(x=ranks, y=[1 / count] * count, name="equal weights", mode="lines", line=equal),
        ],
        "The weight of each image in the latest batch, largest first",
        height=260,
        xaxis={"title": "Images of the batch, heaviest first"},
        yaxis={"title": "Weight", "hoverformat": ".4f"},
    )


def _show(traces: list[Any], alt: str, **layout: Any) -> None:
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0}
    frame = {"legend": legend, "margin": {"l": 0, "r": 8, "t": 30, "b": 0}, "hovermode": "x unified"}
    st.plotly_chart(go.Figure(traces, frame | layout), config={"displayModeBar": False}, alt=alt)
