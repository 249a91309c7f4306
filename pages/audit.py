import streamlit as st

from domainlock.errors import DomainLockError
from domainlock.pipelines.audit.config import AuditConfig
from domainlock.runs.audit_run import AuditRun
from domainlock.runs.catalogue import is_recorded
from domainlock.runs.lock_run import LockRun
from domainlock.runs.status import Status
from pages.parts.audit.results import show_audit
from pages.parts.shared.access import access, is_host
from pages.parts.shared.choosing import choose_finished_run, heading
from pages.parts.shared.fields import fields_input
from pages.parts.shared.memory import kept
from pages.parts.shared.notices import notice
from pages.parts.shared.own_domains import domain_select
from pages.parts.shared.watching import watch


def audit_form(run: LockRun, label: str) -> None:
    settings = fields_input(AuditConfig, "audit", without=("seed", "mixed_precision"))
    if st.toggle("Choose the attacks and their settings", **kept("choose_attacks")):
        from domainlock.attacks import ATTACKS  # They load torch.

        present = kept("attacks", lambda names: [name for name in names if name in ATTACKS])
        settings["attacks"] = st.multiselect(
            "Attacks", ATTACKS, [*ATTACKS], lambda name: ATTACKS[name].title, **present
        )
        for name in (name for name in settings["attacks"] if ATTACKS[name].model_fields):
            st.text(ATTACKS[name].title)
            settings[name] = fields_input(ATTACKS[name], name)
    if len(run.config.locations) == len(run.config.source):
        try:
            settings["unauthorized"] = domain_select(
                "This run has no unauthorized domain. Audit it on", "audit_domain", None
            )
        except DomainLockError as error:
            notice("warning", "That domain cannot be used", str(error))
            return
    is_ready = settings.get("unauthorized", "") is not None and settings.get("attacks") != []
    if st.button(label, type="primary", icon=":material/lock_open:", disabled=not is_ready):
        try:
            access().audit(run, settings)
        except DomainLockError as error:
            notice("error", "It cannot be audited", str(error))
            return
        st.rerun()


run = choose_finished_run(heading("Audit"), LockRun)
if (audit := run.latest_audit) is None:
    st.info(
        "An audit tries the standard ways to undo the lock, and measures how much unauthorized accuracy comes "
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
