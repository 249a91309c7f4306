"""The Compare page's figures. They are also put into its report, so these functions draw nothing themselves."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import cycle

import plotly.graph_objects as go

from domainlock.analysis.comparison import Group
from domainlock.analysis.measures import Judged
from domainlock.runs.comparing import Curves
from pages.parts.plotting import PALETTE, as_text, figure

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star")
_PERCENT = {"range": [-2, 103], "ticksuffix": "%", "hoverformat": ".1f"}


def by_variant(groups: Sequence[Group]) -> dict[str, list[Group]]:
    members = defaultdict(list)
    for group in groups:
        members[group.variant].append(group)
    return members


def trade_off_figure(groups: Sequence[Group], judged: Judged) -> go.Figure:
    traces = []
    for (variant, members), colour, symbol in zip(by_variant(groups).items(), cycle(PALETTE), cycle(_SYMBOLS)):
        left, home = [group.left(judged) for group in members], [group.authorized(judged) for group in members]
        traces.append(
            go.Scatter(
                x=[spread.mean for spread in left], y=[spread.mean for spread in home],
                error_x={"array": [spread.deviation for spread in left], "thickness": 1},
                error_y={"array": [spread.deviation for spread in home], "thickness": 1},
                text=[as_text(f"{group.source} → {group.target}") for group in members],
                name=as_text(variant), mode="markers", marker={"color": colour, "symbol": symbol, "size": 11},
            )
        )  # fmt: skip
    return figure(
        traces,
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
        ticks = {"tickvals": list(range(len(names))), "ticktext": list(map(as_text, names))}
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
        height=height,
        xaxis=axis(targets, "Tested on"),
        yaxis=axis(sources, "Authorized") | {"autorange": "reversed"},
    )


def curves_figure(by_name: Mapping[str, Curves]) -> go.Figure:
    """Bands are one deviation over the seeds."""
    traces = []
    for (name, curves), colour in zip(by_name.items(), cycle(PALETTE)):
        for spreads, dash in ((curves.left, "solid"), (curves.authorized, "dot")):
            high, low = ([spread.mean + sign * (spread.deviation or 0) for spread in spreads] for sign in (1, -1))
            label, common = as_text(name) + ", authorized" * (dash == "dot"), {"legendgroup": name, "mode": "lines"}
            traces += [
                go.Scatter(
                    x=curves.steps + curves.steps[::-1], y=high + low[::-1], fill="toself", fillcolor=colour,
                    opacity=0.2, line={"width": 0}, hoverinfo="skip", showlegend=False, **common,
                ),
                go.Scatter(
                    x=curves.steps, y=[spread.mean for spread in spreads], name=label, showlegend=dash == "solid",
                    line={"color": colour, "dash": dash}, **common,
                ),
            ]  # fmt: skip
    title = "Accuracy left (dotted: authorized)"
    return figure(
        traces, height=440, showlegend=True, xaxis={"title": "Training step"}, yaxis=_PERCENT | {"title": title}
    )
