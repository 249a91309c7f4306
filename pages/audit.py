import streamlit as st

from domainlock.errors import DomainLockError
from domainlock.runs.audit.config import Probes
from domainlock.runs.catalogue import is_recorded
from domainlock.runs.kinds import AuditRun, LockRun
from domainlock.runs.records import Status
from pages.parts import actions
from pages.parts.access import is_host
from pages.parts.audit_results import show_audit
from pages.parts.choosing import choose_finished_run, heading
from pages.parts.fields import fields_input
from pages.parts.notices import notice
from pages.parts.own_domains import domain_select
from pages.parts.watching import watch


def audit_form(run: LockRun, label: str) -> None:
    settings = fields_input(Probes, "audit")
    if len(run.config.locations) == len(run.config.source):
        try:
            settings["unauthorized"] = domain_select(
                "This run has no unauthorized domain. Audit it on", "audit_domain", None
            )
        except DomainLockError as error:
            notice("warning", "That domain cannot be used", str(error))
            return
    if st.button(label, type="primary", icon=":material/lock_open:", disabled=settings.get("unauthorized", "") is None):
        try:
            actions.audit(run, settings)
        except DomainLockError as error:
            notice("error", "It cannot be audited", str(error))
            return
        st.rerun()


run = choose_finished_run(heading("Audit"), LockRun)
if (audit := run.latest_audit) is None:
    st.info(
        "An audit tries twelve standard ways to undo the lock, and measures how much unauthorized accuracy comes "
        "back. " + ("It takes a few minutes, and leaves the model alone." if is_host() else "The host can start one."),
        title="This model has not been audited",
    )
    if is_host():
        audit_form(run, "Audit it")
else:
    # An attempt that has come to nothing leaves the last finished audit on show.
    standing = None if audit.status.active else run.audit

    def show(attempt: AuditRun, status: Status) -> None:
        if standing and status.state != "finished":
            st.subheader("The last audit that finished", anchor=False)
        show_audit(standing or attempt, standing.status if standing else status)

    watch(audit, show, run)
    if is_host() and not is_recorded(run) and not audit.status.active:
        with st.expander("Audit it again"):
            audit_form(run, "Start another audit")
