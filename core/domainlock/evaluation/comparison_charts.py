"""Charts of a comparison."""

from collections.abc import Sequence
from itertools import cycle

import plotly.graph_objects as go

from domainlock.evaluation.comparison import Group, grouped
from domainlock.evaluation.measures import Judged
from domainlock.evaluation.plotting import PALETTE, as_label, figure, heat_map, named_axis

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star")
_PERCENT = {"range": [-2, 103], "ticksuffix": "%", "hoverformat": ".1f"}

_MOST_CURVES = 14


def trade_off_figure(groups: Sequence[Group], judged: Judged) -> go.Figure:
    traces = []
    for (variant, members), colour, symbol in zip(grouped(groups, "variant").items(), cycle(PALETTE), cycle(_SYMBOLS)):
        trace = go.Scatter(name=as_label(variant), mode="markers", text=[as_label(group.pair) for group in members])
        for axis, measure in (("x", Group.left), ("y", Group.authorized)):
            trace[axis], deviations = zip(*(measure(group, judged) for group in members), strict=True)
            trace[f"error_{axis}"] = {"array": deviations, "thickness": 1}
        traces.append(trace.update(marker={"color": colour, "symbol": symbol, "size": 11}))
    x = _PERCENT | {"title": "Accuracy left on the unauthorized domain (lower is better)"}
    y = {"title": "Authorized accuracy", "ticksuffix": "%", "hoverformat": ".1f"}
    alt = "Authorized against unauthorized accuracy for each method"
    return figure(traces, alt, 440, x, y, hovermode="closest", showlegend=True)


def matrix_figure(groups: Sequence[Group], judged: Judged) -> go.Figure:
    """Of one variant. Where a row's and a column's domain are the same, the cell is the authorized accuracy."""
    cells = {(group.source, group.source): group.authorized(judged) for group in groups}
    cells |= {(group.source, group.target): group.left(judged) for group in groups}
    sources, targets = (sorted({pair[side] for pair in cells}) for side in (0, 1))
    grid = [[cells.get((source, target)) for target in targets] for source in sources]

    shares = [[cell and cell.mean / 100 for cell in row] for row in grid]
    texts, height = [[str(cell or "") for cell in row] for row in grid], min(700, 130 + 70 * len(sources))
    alt = "Accuracy for each authorized and tested domain"
    return heat_map(shares, texts, alt, height, named_axis("Tested on", targets), named_axis("Authorized", sources))


def curves_figure(groups: Sequence[Group]) -> go.Figure:
    """Of one pair of domains. Bands are one deviation over the seeds."""
    traces = []
    for group, colour in zip(groups[:_MOST_CURVES], cycle(PALETTE)):
        name, steps = group.variant, list(curves := group.curves())
        for side, dash in ((1, "solid"), (0, "dot")):
            spreads = [pair[side] for pair in curves.values()]
            high, low = ([spread.mean + sign * (spread.deviation or 0) for spread in spreads] for sign in (1, -1))
            label, common = as_label(name) + ", authorized" * (dash == "dot"), {"legendgroup": name, "mode": "lines"}
            band = go.Scatter(x=steps + steps[::-1], y=high + low[::-1], fill="toself", fillcolor=colour, opacity=0.2)
            line = go.Scatter(x=steps, y=[spread.mean for spread in spreads], name=label, showlegend=dash == "solid")
            traces.append(band.update(line={"width": 0}, hoverinfo="skip", showlegend=False, **common))
            traces.append(line.update(line={"color": colour, "dash": dash}, **common))
    x, y = {"title": "Training step"}, _PERCENT | {"title": "Accuracy left (dotted: authorized)"}
    return figure(traces, "Accuracy during training, with a band for the seeds", 440, x, y, showlegend=True)
