from domainlock.runs.kinds import LockRun
from pages.parts.access import is_host, visible_runs
from pages.parts.choosing import heading
from pages.parts.comparison import show_comparison
from pages.parts.run_table import pick_runs
from pages.parts.sweeping import sweep_page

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
elif chosen := pick_runs(visible_runs()):
    show_comparison([run for run in chosen if isinstance(run, LockRun) and run.finished])
