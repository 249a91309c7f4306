"""An audit, live and finished."""

from collections.abc import Sequence

import streamlit as st

from domainlock.evaluation.audit import AuditSetup, Finding
from domainlock.evaluation.audit_charts import attack_figure, effort_figure
from domainlock.runs.audit_run import AuditRun
from domainlock.runs.status import Status
from pages.parts.shared.memory import addressed
from pages.parts.shared.notices import TONES, notice, warn
from pages.parts.shared.widgets import show_figure

_HEADINGS = {"answers": "With answers", "weights": "With weights", "labels": "With labels too", "copying": "If copied"}


def show_audit(audit: AuditRun, status: Status) -> None:
    setup, findings = audit.setup, audit.points
    if setup is None:
        return
    with st.container():
        if status.state == "finished":
            result = audit.result
            if not result.judgements:
                notice("neutral", "No verdict", result.verdict)
            for column, judgement in zip([*st.columns(2), *st.columns(2)], result.judgements, strict=False):
                with column:
                    title = f"{_HEADINGS[judgement.access]}, the lock {judgement.standing}"
                    notice(TONES[judgement.standing], title, judgement.evidence or judgement.words)
    attacks_and_effort(setup, findings)
    if findings:
        st.dataframe(setup.table(findings), hide_index=True, height="content", alt="What each attack won back")
    st.caption(
        "The **control** spends the same effort without this model: if it does as well, the model gave nothing away. "
        "These attacks had a small budget. A determined attacker may do better."
    )
    st.text(f"The control is {setup.control}. Figures are means over {', '.join(setup.unauthorized)}.")
    if setup.measure == "agreement":
        warn("These are no accuracies", "Without labels, each figure is agreement with the unlocked network.")
    warn("About this audit", *setup.notes)


def attacks_and_effort(setup: AuditSetup, findings: Sequence[Finding]) -> None:
    overview, detail = st.columns([3, 2], gap="large")
    with overview:
        show_figure(attack_figure(setup, findings))
    if with_effort := {setup.attacks[found.probe].title: found for found in findings if len(found.curve) > 1}:
        with detail:
            latest = list(with_effort)[-1]
            title = st.selectbox("Recovery against effort", with_effort, **addressed("probe", with_effort, latest))
            chosen = with_effort[title]
            st.text(setup.attacks[chosen.probe].about)
            show_figure(effort_figure(setup, chosen))
