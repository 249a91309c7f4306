"""Every run in one table, where it can be found, named and deleted."""

import time
from collections.abc import Sequence

import streamlit as st

from domainlock.errors import RunError
from domainlock.runs.catalogue import AnyRun, is_recorded
from pages.parts.shared.access import access, is_host
from pages.parts.shared.choosing import go_to
from pages.parts.shared.memory import bound
from pages.parts.shared.notices import notice

_ROW_HEIGHT, _MOST_ROWS = 35, 6


def pick_runs(every: Sequence[AnyRun]) -> list[AnyRun]:
    """Those that are ticked or, if none is, all that pass the filter. The recorded run joins no others unasked."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        words = st.text_input("Filter", placeholder="Words of a name, method, domain or state", **bound("filter"))
        tools = st.container(horizontal=True, width="content")
    rows = {run: row for run in every if _fits(row := _row(run), words)}
    if not rows:
        st.caption("No run fits the filter.")
        return []
    # Ticks are kept by row number, so they must not outlast a change of the rows.
    table = st.dataframe(
        list(rows.values()), hide_index=True, on_select="rerun", key=f"runs:{hash(tuple(rows))}",
        column_config={"State": st.column_config.TextColumn(width=230)},
        height=3 + _ROW_HEIGHT * (1 + min(len(rows), _MOST_ROWS)), alt="Every run. Tick some to compare only those",
    )  # fmt: skip
    runs = list(rows)
    ticked = [runs[row] for row in table.selection.rows]
    with tools:
        _tools(ticked)
    advice = "Tick some to name or delete them, or to compare only those."
    st.caption(f"{len(ticked):,} ticked." if ticked else f"{_counted(runs)}. {advice}")
    if problem := st.session_state.pop("delete_problem", None):
        notice("error", "Could not delete", problem)
    return ticked or [run for run in runs if not is_recorded(run)] or runs


def _counted(runs: Sequence[AnyRun]) -> str:
    return "1 run" if len(runs) == 1 else f"{len(runs):,} runs"


def _row(run: AnyRun) -> dict[str, object]:
    return {
        "Name": "Recorded" if is_recorded(run) else run.name or "",
        "State": run.standing,
        "Run": run.title,
        "Seed": run.header["settings"].get("seed"),
        "Started": time.strftime("%Y-%m-%d %H:%M", time.localtime(run.created)),
        "Id": run.id,
    }


def _fits(row: dict[str, object], words: str) -> bool:
    text = " ".join(map(str, row.values())).casefold()
    return all(word in text for word in words.casefold().split())


def _tools(ticked: list[AnyRun]) -> None:
    if st.button("Open", icon=":material/monitoring:", disabled=len(ticked) != 1):
        go_to(ticked[0])
    if not is_host():
        return
    own = [run for run in ticked if not is_recorded(run)]
    with st.popover("Name", icon=":material/edit:", disabled=len(own) != 1), st.form("name", border=False):
        name = st.text_input("Name of the run", own[0].name or "" if own else "", max_chars=80)
        if st.form_submit_button("Save"):
            access().rename(own[0], name)
            st.rerun()
    with st.popover("Delete", icon=":material/delete:", disabled=not own, key=f"delete:{hash(tuple(own))}"):
        st.markdown(f"Delete {_counted(own)}, models included? This cannot be undone.")
        if st.button("Delete for good", type="primary"):
            try:
                access().delete(own)
            except RunError as error:
                st.session_state["delete_problem"] = str(error)
            st.rerun()
