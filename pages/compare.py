from domainlock.runs.lock_run import LockRun
from pages.parts.compare.comparison import show_comparison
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
    show_comparison([run for run in chosen if isinstance(run, LockRun) and run.finished])
