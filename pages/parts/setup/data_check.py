"""The look at a run's images before it starts, where classes can also be renamed."""

from functools import partial
from typing import Any

import streamlit as st

from domainlock.data.data_check import DataCheck
from domainlock.data.layout import class_key
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.lock.domains import check_data
from pages.parts.shared.access import access
from pages.parts.shared.domain_cards import classes_of
from pages.parts.shared.memory import visitor
from pages.parts.shared.notices import notice, page_progress, skipped_files, warn

_CHECKED = {"source", "rename", "seed", "split_by_group", "refusal_rate"}  # The settings that a check depends on.
_MOST_RENAMED_AT_ONCE = 12
_MOST_COLUMNS_PICTURED = 6


def chosen_renames(locations: list[str]) -> dict[str, str]:
    """Those that apply to these domains."""
    chosen = visitor().form.get("renames", {})
    present = {class_key(name) for location in (locations if chosen else ()) for name in classes_of(location)}
    return {old: new for old, new in chosen.items() if class_key(old) in present}


def data_check(config: LockConfig, image_size: int, at_once: bool) -> DataCheck | None:
    """Large data is checked only when asked. The run then finds its images decoded."""
    access().require_host()
    question = config.model_dump(include=_CHECKED), config.locations, image_size
    asked, checked = st.session_state.get("checked", (None, None))
    checked, body = checked if asked == question else None, st.container()
    is_asked = st.button("Check again" if checked or at_once else "Check the data", icon=":material/fact_check:")
    if is_asked or (at_once and not checked):
        with body, page_progress() as begin:
            checked = check_data(config, begin)
        st.session_state["checked"] = question, checked
    with body:
        if checked:
            _show(checked, config.rename)
        else:
            st.caption("Counts each class, and finds unreadable files, duplicates and classes that do not match.")
    return checked


def _show(checked: DataCheck, renames: dict[str, str]) -> None:
    table, words = st.columns(2, gap="medium")
    with table:
        _class_table(checked)
    with words:
        if checked.problem:
            notice("error", "These images cannot be trained on", checked.problem)
        warn("Worth a look", *checked.findings())
        if not (checked.findings() or checked.problem):
            notice("good", "The files are in order", "Every file was read, none occurs twice, and the classes match.")
        warn("About the refusal rate", checked.rate_warning)
        _renaming(checked, renames)
    if checked.skipped:
        skipped_files(checked.skipped)
    if checked.duplicates:
        with st.expander(f"Duplicates ({len(checked.duplicates):,})"):
            copies = [
                {"Image": number, "Domain": copy.domain, "File": copy.file, "Class": copy.label}
                for number, group in enumerate(checked.duplicates, 1)
                for copy in group
            ]
            st.dataframe(copies, hide_index=True, alt="Files that hold the same image")


def _class_table(checked: DataCheck) -> None:
    domains = list(next(iter(checked.counts.values())))
    columns: dict[str, Any] = {"class": st.column_config.TextColumn("Class", pinned=True)}
    rows: list[dict[str, object]] = [{"class": name} for name in checked.counts]
    for number, domain in enumerate(domains):
        if number < _MOST_COLUMNS_PICTURED:
            columns[f"picture {number}"] = st.column_config.ImageColumn("", width=48)
        columns[f"count {number}"] = st.column_config.NumberColumn(domain, format="localized", alignment="left")
        for row, (name, counts) in zip(rows, checked.counts.items(), strict=True):
            row |= {f"picture {number}": checked.pictures.get(name, {}).get(domain), f"count {number}": counts[domain]}
    st.dataframe(
        rows, column_config=columns, column_order=list(columns), hide_index=True, row_height=44, placeholder="",
        alt="Images of each class in each domain",
    )  # fmt: skip


def _renaming(checked: DataCheck, renames: dict[str, str]) -> None:
    chosen = visitor().form.get("renames", {})

    def rename(old: str) -> None:
        visitor().fill_in({"renames": chosen | {old: st.session_state.pop(f"rename:{old}")}})

    def undo(old: str) -> None:
        visitor().fill_in({"renames": {name: new for name, new in chosen.items() if name != old}})

    mismatches = {mismatch.label: mismatch for mismatch in checked.mismatches}
    for old, mismatch in sorted(mismatches.items(), key=lambda item: not item[1].guess)[:_MOST_RENAMED_AT_ONCE]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"{old}, in {mismatch.domain}", width="stretch")
            others = sorted((name for name in checked.classes if name != old), key=lambda name: name != mismatch.guess)
            prompt = f"Same as {mismatch.guess}?" if mismatch.guess else "Same as…"
            looks: dict[str, Any] = {"placeholder": prompt, "label_visibility": "collapsed", "width": 240}
            st.selectbox(
                "Is the same class as", others, None, key=f"rename:{old}", on_change=partial(rename, old), **looks
            )
    for old, new in renames.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"{old} counts as {new}", width="stretch")
            st.button("Undo", key=f"undo:{old}", on_click=undo, args=(old,), icon=":material/undo:")
