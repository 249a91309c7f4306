"""Finished runs side by side, on the page and as files."""

import html
from collections.abc import Callable, Sequence

import streamlit as st

from domainlock.analysis.comparison import Group, table
from domainlock.analysis.measures import JUDGES
from domainlock.analysis.tables import as_latex, as_numbers, as_words
from domainlock.deciding.decision import to_csv
from domainlock.runs.comparing import Curves, compare, curves
from domainlock.runs.kinds import LockRun
from pages.parts.access import is_host
from pages.parts.comparison_charts import by_variant, curves_figure, matrix_figure, trade_off_figure
from pages.parts.plotting import show_figure

_JUDGED = {title: judged for judged, title in JUDGES.items()}
_MOST_CURVES, _MOST_IN_REPORT = 14, 12
_METHOD_WIDTH = 220  # A variant's name can be long.
_READING = (
    "Percent on held-out images, as mean ± standard deviation over seeds. Each drop is paired: a run against its own "
    "baseline. Published figures are from the DSO paper's supplement, for domains of the same names, on the full data "
    "sets with a fine-tuned VGG-11 or ResNet-50."
)
_STYLE = (
    "body{font:15px sans-serif;max-width:1100px;margin:2em auto;padding:0 1em}table{border-collapse:collapse}"
    "td,th{padding:.3em .7em;border-bottom:1px solid #ddd;text-align:left}"
)


def show_comparison(runs: Sequence[LockRun]) -> None:
    if not (groups := compare(runs)):
        st.info(
            "It needs finished locking runs that were tested on an unauthorized domain.", title="Nothing to compare"
        )
        return
    by_id, labelled = {run.id: run for run in runs}, [group for group in groups if group.labelled]
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        views = ["Table", "Trade-off", "Matrix", "Curves"]
        view = st.segmented_control("Show", views, default="Table", required=True, key="show", bind="query-params")
        title = st.segmented_control(
            "Judge", _JUDGED, default="Network alone", required=True, key="judge", bind="query-params",
            disabled=view == "Curves",
        )  # fmt: skip
        judged, choice = _JUDGED[title], st.container(width="stretch")
        rows = table(groups, judged)
        if is_host():
            with st.popover("Export", icon=":material/download:"):
                files: dict[str, tuple[str, Callable[[], str | bytes]]] = {
                    "CSV": ("csv", lambda: to_csv(as_numbers(rows)).encode("utf-8-sig")),
                    "LaTeX": ("tex", lambda: as_latex(rows)),
                    "HTML report": ("html", lambda: report(groups, by_id, title)),
                }
                for label, (ending, content) in files.items():
                    st.download_button(
                        label,
                        content,
                        f"comparison-{title.lower().replace(' ', '-')}.{ending}",
                        on_click="ignore",
                        width="stretch",
                    )
    if view == "Table":
        columns = {"Judge": None, "Method": st.column_config.TextColumn(width=_METHOD_WIDTH)}
        st.dataframe(as_words(rows), hide_index=True, column_config=columns, alt="Each method on each pair of domains")
    elif not labelled:
        st.info("The charts show accuracy, which needs an unauthorized domain with labels.", title="Nothing to chart")
    elif view == "Trade-off":
        show_figure(trade_off_figure(labelled, judged), "Authorized against unauthorized accuracy for each method")
    elif view == "Matrix":
        variant = choice.selectbox("Method", variants := by_variant(labelled), key="variant", bind="query-params")
        show_figure(matrix_figure(variants[variant], judged), "Accuracy for each authorized and tested domain")
    else:
        pair = choice.selectbox("Domains", pairs := _by_pair(labelled), key="pair", bind="query-params")
        show_figure(curves_figure(_curves(pairs[pair], by_id)), "Accuracy during training, with a band for the seeds")
    st.caption(_READING)


def report(groups: Sequence[Group], runs: dict[str, LockRun], title: str) -> str:
    """One file that needs no network."""
    judged = _JUDGED[title]
    words, groups = as_words(table(groups, judged)), [group for group in groups if group.labelled]
    figures = {"Trade-off": trade_off_figure(groups, judged)}
    for variant, members in list(by_variant(groups).items())[:_MOST_IN_REPORT]:
        figures[f"Matrix of {variant}"] = matrix_figure(members, judged)
    for pair, members in list(_by_pair(groups).items())[:_MOST_IN_REPORT]:
        figures[f"{pair}, network alone"] = curves_figure(_curves(members, runs))

    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    cells = line("th", [*words[0]]) + "".join(line("td", [*row.values()]) for row in words)
    charts = "".join(
        f"<h2>{html.escape(heading)}</h2>"
        + chart.update_layout(template="plotly_white").to_html(
            full_html=False, include_plotlyjs=not number, config={"displaylogo": False}
        )
        for number, (heading, chart) in enumerate(figures.items())
    )
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Comparison</title><style>{_STYLE}</style>'
    return f"{head}<h1>Comparison: {title.lower()}</h1><p>{_READING}</p><table>{cells}</table>{charts}</html>"


def _by_pair(groups: Sequence[Group]) -> dict[str, list[Group]]:
    pairs: dict[str, list[Group]] = {}
    for group in groups:
        pairs.setdefault(f"{group.source} → {group.target}", []).append(group)
    return pairs


def _curves(groups: Sequence[Group], runs: dict[str, LockRun]) -> dict[str, Curves]:
    return {group.variant: curves(group, runs) for group in groups[:_MOST_CURVES]}
