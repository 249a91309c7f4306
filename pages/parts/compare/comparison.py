"""Finished runs side by side, on the page and as files."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from domainlock.evaluation import client_comparison
from domainlock.evaluation.comparison import Group, grouped, table
from domainlock.evaluation.comparison_charts import curves_figure, matrix_figure, trade_off_figure
from domainlock.evaluation.measures import JUDGES
from domainlock.evaluation.report import READING, as_latex, as_numbers, as_report, as_words
from domainlock.tabular import TableRows, to_csv
from pages.parts.shared.access import is_host
from pages.parts.shared.memory import bound
from pages.parts.shared.widgets import download, one_of, show_figure

_METHOD_WIDTH = 220  # A variant's name can be long.
_IN_A_MENU: dict[str, Any] = {"width": "stretch", "icon": None}


def show_clients(rows: TableRows) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Adaptation", anchor=False, width="stretch")
        if is_host():
            with st.popover("Export these", icon=":material/download:"):
                _table_downloads(rows, "adaptation")
    st.dataframe(as_words(rows), hide_index=True, alt="Each method of adaptation on each pair of domains")
    if scored := [row for row in rows if row["HOS"] and row["Vendor's HOS"]]:
        show_figure(client_comparison.client_figure(scored))
    st.caption(client_comparison.READING)


def _table_downloads(rows: TableRows, name: str) -> None:
    download("CSV", lambda: to_csv(as_numbers(rows)), f"{name}.csv", key=f"{name}.csv", **_IN_A_MENU)
    download("LaTeX", lambda: as_latex(rows), f"{name}.tex", key=f"{name}.tex", **_IN_A_MENU)


def show_locks(groups: Sequence[Group]) -> None:
    labelled = [group for group in groups if group.labelled]
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        view = one_of("Show", ["Table", "Trade-off", "Matrix", "Curves"], **bound("show"))
        judged = one_of("Judge", JUDGES, disabled=view == "Curves", **bound("judge"))
        choice, rows = st.container(width="stretch"), table(groups, judged)
        if is_host():
            with st.popover("Export", icon=":material/download:"):
                _table_downloads(rows, name := f"comparison-{JUDGES[judged].lower().replace(' ', '-')}")
                download("HTML report", lambda: as_report(groups, judged), f"{name}.html", **_IN_A_MENU)
    if view == "Table":
        columns = {"Judge": None, "Method": st.column_config.TextColumn(width=_METHOD_WIDTH)}
        st.dataframe(as_words(rows), hide_index=True, column_config=columns, alt="Each method on each pair of domains")
    elif not labelled:
        st.info("The charts show accuracy, which needs an unauthorized domain with labels.", title="Nothing to chart")
    elif view == "Trade-off":
        show_figure(trade_off_figure(labelled, judged))
    elif view == "Matrix":
        variant = choice.selectbox("Method", variants := grouped(labelled, "variant"), **bound("variant"))
        show_figure(matrix_figure(variants[variant], judged))
    else:
        pair = choice.selectbox("Domains", pairs := grouped(labelled, "pair"), **bound("pair"))
        show_figure(curves_figure(pairs[pair]))
    st.caption(READING)
