"""A comparison as one HTML file that needs no network."""

import html
from collections.abc import Sequence

from domainlock.evaluation.comparison import Group, grouped, table
from domainlock.evaluation.comparison_charts import curves_figure, matrix_figure, trade_off_figure
from domainlock.evaluation.measures import JUDGES, Judged
from domainlock.tabular import to_html

READING = (
    "Percent on held-out images, as mean ± standard deviation over seeds. Each drop is paired: a run against its own "
    "baseline. Published figures are from the DSO paper's supplement, for domains of the same names, on the full data "
    "sets with a fine-tuned VGG-11 or ResNet-50."
)
_MOST_CHARTS = 12  # Of a kind.
_STYLE = (
    "body{font:15px sans-serif;max-width:1100px;margin:2em auto;padding:0 1em}table{border-collapse:collapse}"
    "td,th{padding:.3em .7em;border-bottom:1px solid #ddd;text-align:left}"
)


def as_report(groups: Sequence[Group], judged: Judged) -> str:
    rows, groups = table(groups, judged), [group for group in groups if group.labelled]
    figures = {"Trade-off": trade_off_figure(groups, judged)}
    for variant, members in list(grouped(groups, "variant").items())[:_MOST_CHARTS]:
        figures[f"Matrix of {variant}"] = matrix_figure(members, judged)
    for pair, members in list(grouped(groups, "pair").items())[:_MOST_CHARTS]:
        figures[f"{pair}, network alone"] = curves_figure(members)
    charts = "".join(
        f"<h2>{html.escape(heading)}</h2>"
        + chart.update_layout(template="plotly_white").to_html(
            full_html=False, include_plotlyjs=not number, config={"displaylogo": False}
        )
        for number, (heading, chart) in enumerate(figures.items())
    )
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Comparison</title><style>{_STYLE}</style>'
    return f"{head}<h1>Comparison: {JUDGES[judged].lower()}</h1><p>{READING}</p>{to_html(rows)}{charts}</html>"
