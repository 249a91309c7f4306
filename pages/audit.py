import streamlit as st

from domainlock.pipelines.audit.config import AuditConfig
from domainlock.runs.audit_run import AuditRun
from domainlock.runs.catalogue import is_recorded
from domainlock.runs.lock_run import LockRun
from domainlock.runs.status import Status
from pages.parts.audit.results import show_audit
from pages.parts.shared.access import access, is_host
from pages.parts.shared.choosing import choose_finished_run, heading
from pages.parts.shared.fields import fields_input, several_of
from pages.parts.shared.memory import kept
from pages.parts.shared.notices import errors_as
from pages.parts.shared.own_domains import domain_select
from pages.parts.shared.watching import watch


def audit_form(run: LockRun, label: str) -> None:
    settings = fields_input(AuditConfig, "audit", without=("seed", "mixed_precision"))
    if st.toggle("Choose the attacks and their settings", **kept("choose_attacks")):
        from domainlock.attacks import ATTACKS  # They load torch.

        settings["attacks"] = several_of("Attacks", {name: ATTACKS[name].title for name in ATTACKS}, ATTACKS, "attacks")
        for name in (name for name in settings["attacks"] if ATTACKS[name].model_fields):
            st.text(ATTACKS[name].title)
            settings[name] = fields_input(ATTACKS[name], name)
    if len(run.config.locations) == len(run.config.source):
        question, settings["unauthorized"] = "This run has no unauthorized domain. Audit it on", None
        with errors_as("That domain cannot be used", "warning"):
            settings["unauthorized"] = domain_select(question, "audit_domain", None)
    is_ready = settings.get("unauthorized", "") is not None and settings.get("attacks") != []
    if st.button(label, type="primary", icon=":material/lock_open:", disabled=not is_ready):
        with errors_as("It cannot be audited"):
            access().audit(run, settings)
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
