import streamlit as st

from domainlock.runs.audit.config import Probes
from domainlock.runs.catalogue import is_recorded
from domainlock.runs.kinds import LockRun
from pages.parts import actions
from pages.parts.access import is_host
from pages.parts.audit_results import show_audit
from pages.parts.choosing import choose_finished_run, heading
from pages.parts.fields import fields_input
from pages.parts.own_domains import domain_select
from pages.parts.watching import watch


def audit_form(run: LockRun, label: str) -> None:
    settings = fields_input(Probes, "audit")
    if len(run.config.locations) == len(run.config.source):
        settings["unauthorized"] = domain_select(
            "This run has no unauthorized domain. Audit it on", "audit_domain", None
        )
    if st.button(label, type="primary", icon=":material/lock_open:", disabled=settings.get("unauthorized", "") is None):
        actions.audit(run, settings)
        st.rerun()


run = choose_finished_run(heading("Audit"), LockRun)
if (audit := run.audit) is None:
    st.info(
        "An audit tries twelve standard ways to undo the lock, and measures how much unauthorized accuracy comes "
        "back. " + ("It takes a few minutes, and leaves the model alone." if is_host() else "The host can start one."),
        title="This model has not been audited",
    )
    if is_host():
        audit_form(run, "Audit it")
else:
    watch(audit, show_audit, run)
    if is_host() and not is_recorded(run) and not audit.status.active:
        with st.expander("Audit it again"):
            audit_form(run, "Replace this audit")
