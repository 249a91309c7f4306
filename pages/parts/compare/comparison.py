"""Finished runs side by side, on the page and as files."""

from collections.abc import Callable, Sequence

import streamlit as st

from domainlock.evaluation.comparison import grouped, table
from domainlock.evaluation.comparison_charts import curves_figure, matrix_figure, trade_off_figure
from domainlock.evaluation.measures import JUDGES
from domainlock.evaluation.report import READING, as_report
from domainlock.evaluation.tables import as_latex, as_numbers, as_words
from domainlock.runs.comparing import compare
from domainlock.runs.lock_run import LockRun
from domainlock.tabular import to_csv
from pages.parts.shared.access import is_host
from pages.parts.shared.plotting import show_figure

_JUDGED = {title: judged for judged, title in JUDGES.items()}
_METHOD_WIDTH = 220  # A variant's name can be long.


def show_comparison(runs: Sequence[LockRun]) -> None:
    if not (groups := compare(runs)):
        st.info(
            "It needs finished locking runs that were tested on an unauthorized domain.", title="Nothing to compare"
        )
        return
    labelled = [group for group in groups if group.labelled]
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
                    "CSV": ("csv", lambda: to_csv(as_numbers(rows))),
                    "LaTeX": ("tex", lambda: as_latex(rows)),
                    "HTML report": ("html", lambda: as_report(groups, judged)),
                }
                for label, (ending, content) in files.items():
                    name = f"comparison-{title.lower().replace(' ', '-')}.{ending}"
                    st.download_button(label, content, name, on_click="ignore", width="stretch")
    if view == "Table":
        columns = {"Judge": None, "Method": st.column_config.TextColumn(width=_METHOD_WIDTH)}
        st.dataframe(as_words(rows), hide_index=True, column_config=columns, alt="Each method on each pair of domains")
    elif not labelled:
        st.info("The charts show accuracy, which needs an unauthorized domain with labels.", title="Nothing to chart")
    elif view == "Trade-off":
        show_figure(trade_off_figure(labelled, judged))
    elif view == "Matrix":
        variant = choice.selectbox(
            "Method", variants := grouped(labelled, "variant"), key="variant", bind="query-params"
        )
        show_figure(matrix_figure(variants[variant], judged))
    else:
        pair = choice.selectbox("Domains", pairs := grouped(labelled, "pair"), key="pair", bind="query-params")
        show_figure(curves_figure(pairs[pair]))
    st.caption(READING)
