from domainlock.runs.lock_run import LockRun
from pages.parts.compare.comparison import show_comparison
from pages.parts.compare.run_table import pick_runs
from pages.parts.compare.sweeping import sweep_page
from pages.parts.shared.access import access, is_host
from pages.parts.shared.choosing import heading

beside = heading("Compare").container(horizontal=True, horizontal_alignment="right")
views = ["Runs", "Sweep"]
if (
    is_host()
    and beside.segmented_control(
        "View", views, default="Runs", required=True, key="view", bind="query-params", label_visibility="collapsed"
    )
    == "Sweep"
):
    sweep_page()
elif chosen := pick_runs(access().visible_runs()):
    show_comparison([run for run in chosen if isinstance(run, LockRun) and run.finished])
