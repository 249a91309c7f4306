"""A comparison for CSV, as LaTeX, and as one HTML file that needs no network. Users' names stay text in each."""

import html
from collections.abc import Sequence

from domainlock.evaluation.comparison import Cell, Group, Spread, grouped, table
from domainlock.evaluation.comparison_charts import curves_figure, matrix_figure, trade_off_figure
from domainlock.evaluation.measures import JUDGES, Judged
from domainlock.tabular import TableRows, to_html

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", "\r": " "}
    | {"±": r"$\pm$"}
)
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


def as_words(rows: TableRows) -> list[dict[str, str]]:
    return [{heading: "" if cell is None else str(cell) for heading, cell in row.items()} for row in rows]


def as_numbers(rows: TableRows) -> list[dict[str, Cell]]:
    """A mean and its deviation get a column each."""

    spread = {heading for row in rows for heading, cell in row.items() if isinstance(cell, Spread)}

    def cells(heading: str, cell: Spread | Cell) -> dict[str, Cell]:
        if not isinstance(cell, Spread):
            return {heading: cell} | ({f"{heading}, deviation": None} if heading in spread else {})
        return {heading: round(cell.mean, 3), f"{heading}, deviation": cell.deviation and round(cell.deviation, 3)}

    return [{key: value for item in row.items() for key, value in cells(*item).items()} for row in rows]


def as_latex(rows: TableRows) -> str:
    """It needs the booktabs package."""
    words = as_words(rows)
    cells = (words[0], *(row.values() for row in words))
    head, *body = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in cells)
    columns = "".join("l" if isinstance(cell, str) else "r" for cell in rows[0].values())
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def as_report(groups: Sequence[Group], judged: Judged) -> str:
    rows, groups = table(groups, judged), [group for group in groups if group.labelled]
    figures = {"Trade-off": trade_off_figure(groups, judged)}
    for variant, members in list(grouped(groups, "variant").items())[:_MOST_CHARTS]:
        figures[f"Matrix of {variant}"] = matrix_figure(members, judged)
    for pair, members in list(grouped(groups, "pair").items())[:_MOST_CHARTS]:
        figures[f"{pair}, network alone"] = curves_figure(members)
    charts, options = "", {"full_html": False, "config": {"displaylogo": False}}
    for heading, chart in figures.items():
        drawn = chart.update_layout(template="plotly_white").to_html(include_plotlyjs=not charts, **options)
        charts += f"<h2>{html.escape(heading)}</h2>{drawn}"
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Comparison</title><style>{_STYLE}</style>'
    return f"{head}<h1>Comparison: {JUDGES[judged].lower()}</h1><p>{READING}</p>{to_html(rows)}{charts}</html>"
