import streamlit as st

from domainlock.evaluation.measures import JUDGES
from domainlock.evaluation.training_charts import accuracy_figure
from domainlock.runs.catalogue import RECORDED_VENDOR, AnyRun, is_recorded, recorded_run
from domainlock.storage import app_folder
from pages.parts.shared.access import access, is_host
from pages.parts.shared.choosing import demo_button, describe, own_run
from pages.parts.shared.notices import badge
from pages.parts.shared.widgets import link, show_figure

RECENT_RUNS = 6


def run_row(run: AnyRun) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.text(describe(run, own), width="stretch")
        if run.finished and run.verdicts:
            for judge, verdict in zip(JUDGES.values(), run.verdicts, strict=True):
                badge(verdict, judge)
        else:
            badge(run.standing)
        link("Open", run.page, "monitoring", run=run.id)


own, runs = own_run(), [run for run in access().visible_runs() if not is_recorded(run)]
live = [run for run in runs if run == own] + [run for run in reversed(runs) if run != own and run.is_active]
for run in live[:RECENT_RUNS]:
    run_row(run)

words, result = st.columns([2, 3], gap="large")
with words:
    st.title("DomainLock")
    st.subheader("Decide where your classifier works", anchor=False)
    st.markdown(
        "A model trained on one kind of image, its **domain**, often works on others too, where its owner "
        "never meant it to be used. Lock it, and it stays accurate there and fails on the domains "
        "that you shut out."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        demo_button()
        link("Take the tour", "tour", "explore")
        link("Explore spliced negatives", "map", "scatter_plot", run=RECORDED_VENDOR)
        if is_host():
            link("Use your own images", "setup", "tune")
    idea = "A locked classifier reads handwritten digits rightly, and fails on printed or photographed ones"
    st.image(app_folder() / "assets" / "idea.svg", width=420, alt=idea)
with result.container(border=True, key="recorded"):
    recorded = recorded_run()
    outcome = recorded.result.network
    with st.container(horizontal=True, vertical_alignment="center"):
        st.badge("Recorded", icon=":material/videocam:", color="blue")
        st.markdown("**A digit reader, locked to handwriting**")
    with st.container(horizontal=True, wrap=False):
        st.metric("Handwriting", f"{outcome.authorized_accuracy:.0%}", help="Held-out accuracy where it should work.")
        fall = f"{outcome.accuracy_left + outcome.drop_on_unauthorized:.0%} → {outcome.accuracy_left:.0%}"
        st.metric("Other digits", fall, help="Without the lock, and with it. 10% is a guess.")
    show_figure(accuracy_figure(recorded.setup, recorded.points, height=370))
    with st.container(horizontal=True):
        link("Replay it", "train", "replay", run=recorded.id)
        link("Test images", "authorize", "verified_user", run=recorded.id)
        link("See its map", "map", "scatter_plot", run=recorded.id)
        link("Undo it", "audit", "lock_open", run=recorded.id)

if others := [run for run in runs if run not in live][:RECENT_RUNS]:
    st.subheader("Recent runs" if is_host() else "Shared runs", anchor=False)
for run in others:
    run_row(run)
