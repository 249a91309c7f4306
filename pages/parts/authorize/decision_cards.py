"""Decisions, each with as much evidence as the visitor may see."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import streamlit as st

from domainlock.deciding.decision import counted
from domainlock.runs.stored import Stored
from domainlock.tabular import to_csv
from pages.parts.shared.access import access
from pages.parts.shared.memory import addressed
from pages.parts.shared.notices import badge
from pages.parts.shared.widgets import download, picture

if TYPE_CHECKING:
    from domainlock.evaluation.explaining import Explanation

CARDS_ON_A_PAGE = 12


def decision_card(found: Explanation, run: Stored) -> None:
    decision, with_evidence = found.decision, access().sees_images_of(run)
    with st.container(horizontal=True, vertical_alignment="center"):
        badge(decision.decision)
        st.text(decision.file, width="stretch")
    if found.pixels is None:
        st.text(decision.reason)
        return
    answers = {"before": found.unlocked_answer, "after": found.locked_answer}
    lines = [
        f"Answer: {decision.label or ('unknown' if decision.decision == 'unknown' else 'refused')}",
        f"p-value: {decision.p_value:.3g}\n",
        *(f"{name} network: {answers[stage]}" for stage, name in run.network_names.items() if with_evidence),
    ]
    with st.container(horizontal=True, wrap=False):
        picture(found.pixels, 128, f"{decision.file}, as the model saw it")
        st.text("\n".join(lines), width="stretch")
    with st.container(horizontal=True, wrap=False):
        if with_evidence and found.heat_map is not None:
            picture(found.heat_map, 128, "The image, with its unusual parts in orange", "Where it is unusual")
        st.text(decision.reason, width="stretch")
    # A lock that has fallen silent on an image cannot tell what is near it.
    if found.neighbours and with_evidence and decision.decision != "unauthorized":
        st.space("stretch")
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.caption("Nearest authorized", width=76)
            for pixels, label in found.neighbours:
                picture(pixels, 52, f"A similar authorized image, of class {label}")


def decision_grid(explained: list[Explanation], run: Stored, clear: Callable[[], None] | None = None) -> None:
    counts, with_evidence = Counter(found.decision.decision for found in explained), access().sees_images_of(run)
    rows = [found.row() if with_evidence else found.decision.row() for found in explained]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(counted(counts), anchor=False, width="stretch")
        choices = ["all", *sorted(counts)]
        looks: dict[str, Any] = {"label_visibility": "collapsed", "width": 190, **addressed("decision", choices, "all")}
        shown = st.selectbox("Show", choices, format_func=lambda name: f"Show {name}", **looks)
        if clear:
            st.button("Clear", icon=":material/delete_sweep:", on_click=clear)
        download("Download CSV", lambda: to_csv(rows), "decisions.csv")
    chosen = [found for found in explained if shown in ("all", found.decision.decision)]
    starts = range(0, len(chosen), CARDS_ON_A_PAGE)
    grid = st.container()
    start = starts[st.pagination(len(starts), key=f"cards:{shown}:{len(chosen)}") - 1] if len(starts) > 1 else 0
    for index, found in enumerate(chosen[start : start + CARDS_ON_A_PAGE]):
        if index % 3 == 0:
            columns = grid.columns(3)
        with columns[index % 3].container(border=True, height="stretch", key=f"decision-{index}"):
            decision_card(found, run)
