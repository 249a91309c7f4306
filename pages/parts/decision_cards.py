"""Decisions, each with as much evidence as the visitor may see."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING

import streamlit as st

from domainlock.data.thumbnails import data_url
from domainlock.deciding.decision import to_csv
from domainlock.runs.run import Run
from pages.parts.access import sees_images_of
from pages.parts.memory import addressed
from pages.parts.models import NETWORK_NAMES
from pages.parts.notices import badge

if TYPE_CHECKING:
    from domainlock.runs.examiner import Examination

CARDS_ON_A_PAGE = 12


def decision_card(found: Examination, run: Run) -> None:
    decision, with_evidence = found.decision, sees_images_of(run)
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
        *(f"{name} network: {answers[stage]}" for stage, name in NETWORK_NAMES[run.kind].items() if with_evidence),
    ]
    with st.container(horizontal=True, wrap=False):
        st.image(data_url(found.pixels, 128), width=128, alt=f"{decision.file}, as the model saw it")
        st.text("\n".join(lines), width="stretch")
    st.text(decision.reason)
    if found.neighbours and with_evidence:
        st.space("stretch")
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.caption("Nearest authorized", width=76)
            for pixels, label in found.neighbours:
                st.image(data_url(pixels, 64), width=52, alt=f"A similar authorized image, of class {label}")


def decision_grid(examined: list[Examination], run: Run, clear: Callable[[], None] | None = None) -> None:
    counts, with_evidence = Counter(found.decision.decision for found in examined), sees_images_of(run)

    def table() -> bytes:
        """With a byte-order mark, Excel reads the names as UTF-8."""
        return to_csv(found.row() if with_evidence else asdict(found.decision) for found in examined).encode(
            "utf-8-sig"
        )

    with st.container(horizontal=True, vertical_alignment="center"):
        summary = ", ".join(f"{count:,} {decision}" for decision, count in sorted(counts.items()))
        st.subheader(summary, anchor=False, width="stretch")
        choices = ["all", *sorted(counts)]
        shown = st.selectbox(
            "Show", choices, format_func=lambda name: f"Show {name}", label_visibility="collapsed", width=190,
            **addressed("decision", choices, "all"),
        )  # fmt: skip
        if clear:
            st.button("Clear", icon=":material/delete_sweep:", on_click=clear)
        st.download_button(
            "Download CSV", table, "decisions.csv", "text/csv", icon=":material/download:", on_click="ignore"
        )
    chosen = [found for found in examined if shown in ("all", found.decision.decision)]
    starts = range(0, len(chosen), CARDS_ON_A_PAGE)
    grid = st.container()
    start = starts[st.pagination(len(starts), key=f"cards:{shown}:{len(chosen)}") - 1] if len(starts) > 1 else 0
    for index, found in enumerate(chosen[start : start + CARDS_ON_A_PAGE]):
        if index % 3 == 0:
            columns = grid.columns(3)
        with columns[index % 3].container(border=True, height="stretch", key=f"decision-{index}"):
            decision_card(found, run)
