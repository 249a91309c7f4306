import streamlit as st

from domainlock.runs.comparing import compare, compare_clients
from domainlock.runs.lock_run import LockRun
from domainlock.runs.open_set_runs import ClientRun
from pages.parts.compare.comparison import show_clients, show_locks
from pages.parts.compare.run_table import pick_runs
from pages.parts.compare.sweeping import sweep_page
from pages.parts.shared.access import access, is_host
from pages.parts.shared.choosing import heading
from pages.parts.shared.memory import bound
from pages.parts.shared.widgets import one_of

with heading("Compare").container(horizontal=True, horizontal_alignment="right"):
    view = is_host() and one_of("View", ["Runs", "Sweep"], label_visibility="collapsed", **bound("view"))
if view == "Sweep":
    sweep_page()
elif chosen := pick_runs(access().visible_runs()):
    locks = compare([run for run in chosen if isinstance(run, LockRun) and run.finished])
    clients = compare_clients([run for run in chosen if isinstance(run, ClientRun) and run.finished])
    if locks:
        show_locks(locks)
    if clients:
        show_clients(clients)
    if not (locks or clients):
        st.info(
            "It needs finished locks that were tested on an unauthorized domain, or clients.",
            title="Nothing to compare",
        )
