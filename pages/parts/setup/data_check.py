"""The look at a run's images before it starts, where classes can also be renamed."""

from typing import Any

import streamlit as st

from domainlock.data.layout import class_key
from domainlock.data.survey import DataCheck
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.lock.data_check import check_data
from pages.parts.shared.access import access
from pages.parts.shared.domain_cards import classes_of
from pages.parts.shared.memory import visitor
from pages.parts.shared.notices import notice, skipped_files
from pages.parts.shared.progress import page_progress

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
    question = (
        config.source,
        config.locations,
        config.rename,
        config.seed,
        config.split_by_group,
        config.refusal_rate,
        image_size,
    )
    asked, survey = st.session_state.get("survey", (None, None))
    survey = survey if asked == question else None
    body = st.container()
    if st.button("Check again" if survey or at_once else "Check the data", icon=":material/fact_check:") or (
        at_once and not survey
    ):
        with body, page_progress() as begin:
            survey = check_data(config, begin)
        st.session_state["survey"] = question, survey
    with body:
        if survey:
            _show(survey, config.rename)
        else:
            st.caption("Counts each class, and finds unreadable files, duplicates and classes that do not match.")
    return survey


def _show(survey: DataCheck, renames: dict[str, str]) -> None:
    table, words = st.columns(2, gap="medium")
    with table:
        _class_table(survey)
    with words:
        if survey.problem:
            notice("error", "These images cannot be trained on", survey.problem)
        if findings := survey.findings():
            notice("warning", "Worth a look", "\n".join(findings))
        elif not survey.problem:
            notice(
                "good", "The files are in order", "Every file was read, no image occurs twice, and the classes match."
            )
        if survey.rate_warning:
            notice("warning", "About the refusal rate", survey.rate_warning)
        _renaming(survey, renames)
    if survey.skipped:
        skipped_files(survey.skipped)
    if survey.duplicates:
        with st.expander(f"Duplicates ({len(survey.duplicates):,})"):
            copies = [
                {"Image": number, "Domain": copy.domain, "File": copy.file, "Class": copy.label}
                for number, group in enumerate(survey.duplicates, 1)
                for copy in group
            ]
            st.dataframe(copies, hide_index=True, alt="Files that hold the same image")


def _class_table(survey: DataCheck) -> None:
    domains = list(next(iter(survey.counts.values())))
    columns: dict[str, Any] = {"class": st.column_config.TextColumn("Class", pinned=True)}
    rows: list[dict[str, object]] = [{"class": name} for name in survey.counts]
    for number, domain in enumerate(domains):
        if number < _MOST_COLUMNS_PICTURED:
            columns[f"picture {number}"] = st.column_config.ImageColumn("", width=48)
        columns[f"count {number}"] = st.column_config.NumberColumn(domain, format="localized", alignment="left")
        for row, (name, counts) in zip(rows, survey.counts.items(), strict=True):
            row |= {f"picture {number}": survey.pictures.get(name, {}).get(domain), f"count {number}": counts[domain]}
    st.dataframe(
        rows, column_config=columns, column_order=list(columns), hide_index=True, row_height=44, placeholder="",
        alt="Images of each class in each domain",
    )  # fmt: skip


def _renaming(survey: DataCheck, renames: dict[str, str]) -> None:
    chosen = visitor().form.get("renames", {})

    def rename(old: str) -> None:
        visitor().fill_in({"renames": chosen | {old: st.session_state.pop(f"rename:{old}")}})

    def undo(old: str) -> None:
        visitor().fill_in({"renames": {name: new for name, new in chosen.items() if name != old}})

    mismatches = {mismatch.label: mismatch for mismatch in survey.mismatches}
    for old, mismatch in sorted(mismatches.items(), key=lambda item: not item[1].guess)[:_MOST_RENAMED_AT_ONCE]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"{old}, in {mismatch.domain}", width="stretch")
            st.selectbox(
                "Is the same class as",
                sorted((name for name in survey.classes if name != old), key=lambda name: name != mismatch.guess),
                index=None,
                placeholder=f"Same as {mismatch.guess}?" if mismatch.guess else "Same as…",
                key=f"rename:{old}",
                on_change=rename,
                args=(old,),
                label_visibility="collapsed",
                width=240,
            )
    for old, new in renames.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"{old} counts as {new}", width="stretch")
            st.button("Undo", key=f"undo:{old}", on_click=undo, args=(old,), icon=":material/undo:")
