"""Charts of a pipeline's live points."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import plotly.graph_objects as go

from domainlock.evaluation.honest import HonestScore, most_refusals
from domainlock.evaluation.open_set import OpenSetPoint, OpenSetSetup
from domainlock.evaluation.plotting import DASHED, GREY, PALETTE, SHARES, as_label, domain_colours, figure, rule
from domainlock.evaluation.records import Point, Setup

# By the name of each built-in term of a loss.
LOSS_MEANINGS = {
    "supervised": "how wrong the answers on authorized images are",
    "lock": "the method's own term, which falls as the lock takes hold",
    "decoy": "how far negatives are from all getting one fixed answer",
    "silence": "how active the last hidden layer still is on negatives",
    "dependence": "how much the outputs on negatives still tell of their class",
    "critic": "how badly a helper tells negatives from authorized images",
    "source": "how wrong the answers on the vendor's images are",
    "turns": "how badly the backbone tells the class and the turn of turned images",
    "negative": "how wrongly negatives are put into their clusters",
    "pseudo-label": "how far the answers are from the labels that regrouping found",
    "inherit": "how far the answers are from those that the vendor is surest of",
    "tune": "how undecided the answers are, between known and unknown and within each",
}


def accuracy_figure(setup: Setup, points: Sequence[Point], height: int = 380) -> go.Figure:
    steps, lines = [point.step for point in points], []
    colours = domain_colours([domain.name for domain in setup.domains])
    for index, (domain, colour) in enumerate(zip(setup.domains, colours, strict=True)):
        name = as_label(domain.name) + " (authorized)" * domain.authorized + " (agreement)" * (not domain.labelled)
        common = {"x": steps, "legendgroup": str(index), "mode": "lines" if len(steps) > 1 else "markers"}
        unlocked, locked = [point.baseline[index] for point in points], [point.network[index] for point in points]
        dotted = {"color": colour, "dash": "dot", "width": 2}
        if domain.labelled:
            lines.append(go.Scatter(y=unlocked, name=f"{name}, unlocked", line=dotted, showlegend=False, **common))
        lines.append(go.Scatter(y=locked, name=name, line={"color": colour, "width": 3.5}, **common))
    lines.append(go.Scatter(x=[None], y=[None], mode="lines", name="unlocked baseline", line=dotted | {"color": GREY}))
    note = {"showarrow": False, "xanchor": "left", "font": {"color": GREY}}
    shapes = [rule("y", chance := 1 / len(setup.classes))]
    notes = [note | {"text": "chance", "xref": "paper", "x": 1, "xanchor": "right", "y": chance, "yanchor": "top"}]
    if 0 < (start := setup.shared_steps) < setup.steps:
        shapes.append(rule("x", start))
        notes.append(note | {"text": "the lock starts", "yref": "paper", "x": start, "y": 0, "yanchor": "bottom"})
    is_accuracy = all(domain.labelled for domain in setup.domains)
    y = SHARES | {"title": "Held-out accuracy" if is_accuracy else "Accuracy or agreement"}
    alt = "Held-out accuracy on each domain during training, beside the unlocked baseline and chance"
    shapes = [shape | {"layer": "below"} for shape in shapes]
    return figure(lines, alt, height, _steps(setup.steps), y, shapes=shapes, annotations=notes)


def honest_figure(scores: Sequence[HonestScore], refusal_rate: float) -> go.Figure:
    limit, shares = most_refusals(refusal_rate), [score.refused for score in scores]
    below, above = ([abs(score.interval[end] - score.refused) for score in scores] for end in (0, 1))
    bars = go.Bar(
        x=shares,
        y=[score.change for score in scores],
        orientation="h",
        marker_color=[PALETTE[2] if share > limit else PALETTE[0] for share in shares],
        error_x={"array": above, "arrayminus": below, "color": GREY, "thickness": 1.5, "width": 3},
        hovertemplate="%{y}: %{x:.1%} refused<extra></extra>",
    )
    widest = max(3 * limit, *(1.05 * score.interval[1] for score in scores))
    x = {"title": "Authorized images refused", "tickformat": ".0%", "range": [0, min(1, widest)]}
    note = {"text": "limit", "x": limit, "yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False}
    looks = {"shapes": [rule("x", limit)], "annotations": [note | {"font": {"color": GREY}}], "hovermode": "closest"}
    alt = "The share of authorized images that the guard refuses after each honest change"
    return figure([bars], alt, 390, x, {"autorange": "reversed"}, **looks)


def score_figure(setup: OpenSetSetup, points: Sequence[OpenSetPoint], height: int = 340) -> go.Figure:
    scores = ({0: setup.before} if setup.before else {}) | {point.step: point.score for point in points}
    lines = []
    for name, colour in zip(next(iter(scores.values())).named() if scores else (), PALETTE, strict=False):
        shares = [score.named()[name] for score in scores.values()]
        if any(share is not None for share in shares):
            line = {"color": colour, "width": 4 if name == "HOS" else 2}
            lines.append(go.Scatter(x=list(scores), y=shares, name=name, mode="lines", line=line))
    return figure(lines, "Open-set measures by training step", height, _steps(setup.steps), SHARES)


def loss_figure(steps: int, points: Sequence[Point | OpenSetPoint], height: int) -> go.Figure:
    names, x = dict.fromkeys(name for point in points for name in point.losses), [point.step for point in points]
    lines = [
        go.Scatter(x=x, y=[p.losses.get(name) for p in points], name=as_label(name), mode="lines", line_color=colour)
        for name, colour in zip(names, cycle((GREY, *reversed(PALETTE))), strict=False)
    ]
    y = {"title": "Loss", "rangemode": "tozero", "hoverformat": ".3f"}
    return figure(lines, "Each term of the training loss by step", height, _steps(steps), y, showlegend=True)


def weight_figure(weights: Sequence[float], alt: str, **layout: Any) -> go.Figure:
    ranks = list(range(1, len(weights) + 1))
    bars = go.Bar(x=ranks, y=weights, name="weight (U)", marker={"color": PALETTE[-1]})
    equal = go.Scatter(x=ranks, y=[1 / len(ranks)] * len(ranks), name="equal weights", mode="lines", line=DASHED)
    return figure([bars, equal], alt, **layout)


def _steps(total: int) -> dict[str, Any]:
    return {"title": "Training step", "range": [0, total]}
