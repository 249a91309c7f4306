"""Charts of a comparison."""

from collections.abc import Sequence
from itertools import cycle

import plotly.graph_objects as go

from domainlock.evaluation.comparison import Group, grouped
from domainlock.evaluation.measures import Judged
from domainlock.evaluation.plotting import PALETTE, as_label, figure

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star")
_PERCENT = {"range": [-2, 103], "ticksuffix": "%", "hoverformat": ".1f"}

_MOST_CURVES = 14


def trade_off_figure(groups: Sequence[Group], judged: Judged) -> go.Figure:
    traces = []
    for (variant, members), colour, symbol in zip(grouped(groups, "variant").items(), cycle(PALETTE), cycle(_SYMBOLS)):
        left, own = [group.left(judged) for group in members], [group.authorized(judged) for group in members]
        traces.append(
            go.Scatter(
                x=[spread.mean for spread in left], y=[spread.mean for spread in own],
                error_x={"array": [spread.deviation for spread in left], "thickness": 1},
                error_y={"array": [spread.deviation for spread in own], "thickness": 1},
                text=[as_label(group.pair) for group in members],
                name=as_label(variant), mode="markers", marker={"color": colour, "symbol": symbol, "size": 11},
            )
        )  # fmt: skip
    return figure(
        traces,
        "Authorized against unauthorized accuracy for each method",
        height=440,
        hovermode="closest",
        showlegend=True,
        xaxis=_PERCENT | {"title": "Accuracy left on the unauthorized domain (lower is better)"},
        yaxis={"title": "Authorized accuracy", "ticksuffix": "%", "hoverformat": ".1f"},
    )


def matrix_figure(groups: Sequence[Group], judged: Judged) -> go.Figure:
    """Of one variant. Where a row's and a column's domain are the same, the cell is the authorized accuracy."""
    cells = {(group.source, group.source): group.authorized(judged) for group in groups}
    cells |= {(group.source, group.target): group.left(judged) for group in groups}
    sources, targets = (sorted({pair[side] for pair in cells}) for side in (0, 1))
    grid = [[cells.get((source, target)) for target in targets] for source in sources]

    def axis(names: list[str], title: str) -> dict[str, object]:
        ticks = {"tickvals": list(range(len(names))), "ticktext": list(map(as_label, names))}
        return ticks | {"title": title, "showgrid": False, "zeroline": False}

    heat = go.Heatmap(
        z=[[cell and cell.mean for cell in row] for row in grid],
        text=[[str(cell or "") for cell in row] for row in grid],
        texttemplate="%{text}", zmin=0, zmax=100, showscale=False, hoverinfo="skip", xgap=3, ygap=3,
        colorscale=[(0, "rgba(86,180,233,0.08)"), (1, "#56B4E9")],
    )  # fmt: skip
    height = min(700, 130 + 70 * len(sources))
    return figure(
        [heat],
        "Accuracy for each authorized and tested domain",
        height=height,
        xaxis=axis(targets, "Tested on"),
        yaxis=axis(sources, "Authorized") | {"autorange": "reversed"},
    )


def curves_figure(groups: Sequence[Group]) -> go.Figure:
    """Of one pair of domains. Bands are one deviation over the seeds."""
    traces = []
    for group, colour in zip(groups[:_MOST_CURVES], cycle(PALETTE)):
        name, steps = group.variant, list(curves := group.curves())
        for side, dash in ((1, "solid"), (0, "dot")):
            spreads = [pair[side] for pair in curves.values()]
            high, low = ([spread.mean + sign * (spread.deviation or 0) for spread in spreads] for sign in (1, -1))
            label, common = as_label(name) + ", authorized" * (dash == "dot"), {"legendgroup": name, "mode": "lines"}
            traces += [
                go.Scatter(
                    x=steps + steps[::-1], y=high + low[::-1], fill="toself", fillcolor=colour,
                    opacity=0.2, line={"width": 0}, hoverinfo="skip", showlegend=False, **common,
                ),
                go.Scatter(
                    x=steps, y=[spread.mean for spread in spreads], name=label, showlegend=dash == "solid",
                    line={"color": colour, "dash": dash}, **common,
                ),
            ]  # fmt: skip
    axes = {"xaxis": {"title": "Training step"}, "yaxis": _PERCENT | {"title": "Accuracy left (dotted: authorized)"}}
    return figure(traces, "Accuracy during training, with a band for the seeds", height=440, showlegend=True, **axes)
