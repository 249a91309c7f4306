"""Charts of training."""

from collections.abc import Sequence
from itertools import cycle

import plotly.graph_objects as go

from domainlock.runs.open_set.records import OpenSetPoint
from domainlock.runs.records import Point, SampleWeights, Setup
from pages.parts.plotting import GREY, PALETTE, as_text, domain_colours, show_chart


def accuracy_chart(setup: Setup, points: Sequence[Point], height: int = 380) -> None:
    steps = [point.step for point in points]
    lines = []
    colours = domain_colours([domain.name for domain in setup.domains])
    for index, (domain, colour) in enumerate(zip(setup.domains, colours, strict=True)):
        name = as_text(domain.name) + " (authorized)" * domain.authorized + " (agreement)" * (not domain.labelled)
        common = {"x": steps, "legendgroup": str(index), "mode": "lines" if len(steps) > 1 else "markers"}
        unlocked, locked = (
            [point.baseline[index] for point in points],
            [point.network[index] for point in points],
        )
        dashed = {"color": colour, "dash": "dot", "width": 2}
        if domain.labelled:
            lines.append(go.Scatter(y=unlocked, name=f"{name}, unlocked", line=dashed, showlegend=False, **common))
        lines.append(go.Scatter(y=locked, name=name, line={"color": colour, "width": 3.5}, **common))
    key = {"color": GREY, "dash": "dot", "width": 2}
    lines.append(go.Scatter(x=[None], y=[None], mode="lines", name="unlocked baseline", line=key))
    chance = 1 / len(setup.classes)
    rule = {"type": "line", "line": {"color": GREY, "width": 1, "dash": "dash"}, "layer": "below"}
    note = {"showarrow": False, "xanchor": "left", "font": {"color": GREY}}
    shapes = [rule | {"xref": "paper", "x0": 0, "x1": 1, "y0": chance, "y1": chance}]
    notes = [note | {"text": "chance", "xref": "paper", "x": 0, "y": chance, "yanchor": "top"}]
    if 0 < (start := setup.shared_steps) < setup.plan.steps:
        shapes.append(rule | {"yref": "paper", "y0": 0, "y1": 1, "x0": start, "x1": start})
        notes.append(note | {"text": "the lock starts", "yref": "paper", "x": start, "y": 0, "yanchor": "bottom"})
    show_chart(
        lines,
        "Held-out accuracy on each domain during training, beside the unlocked baseline and chance",
        height=height,
        xaxis={"title": "Training step", "range": [0, setup.plan.steps]},
        yaxis={
            "title": "Held-out accuracy"
            if all(domain.labelled for domain in setup.domains)
            else "Accuracy or agreement",
            "range": [-0.02, 1.03],
            "tickformat": ".0%",
            "hoverformat": ".1%",
        },
        shapes=shapes,
        annotations=notes,
    )


def loss_chart(steps: int, points: Sequence[Point | OpenSetPoint], height: int = 380) -> None:
    names = dict.fromkeys(name for point in points for name in point.losses)
    lines = [
        go.Scatter(
            x=[point.step for point in points],
            y=[point.losses.get(name) for point in points],
            name=name,
            mode="lines",
            line={"color": colour},
        )
        for name, colour in zip(names, cycle((GREY, *reversed(PALETTE))), strict=False)
    ]
    show_chart(
        lines,
        "Each term of the training loss by step",
        height=height,
        showlegend=True,
        xaxis={"title": "Training step", "range": [0, steps]},
        yaxis={"title": "Loss", "rangemode": "tozero", "hoverformat": ".3f"},
    )


def weight_chart(sample: SampleWeights) -> None:
    count = len(sample.weights)
    ranks = list(range(1, count + 1))
    equal = {"color": GREY, "dash": "dash", "width": 1}
    show_chart(
        [
            go.Bar(x=ranks, y=sample.weights, name="weight (U)", marker={"color": PALETTE[-1]}),
            go.Scatter(x=ranks, y=[1 / count] * count, name="equal weights", mode="lines", line=equal),
        ],
        "The weight of each image in the latest batch, largest first",
        height=260,
        xaxis={"title": "Images of the batch, heaviest first"},
        yaxis={"title": "Weight", "hoverformat": ".4f"},
    )
