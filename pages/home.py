from pathlib import Path

import streamlit as st

from domainlock.runs.catalogue import list_runs
from pages.parts.choosing import demo_button, describe, page_of
from pages.parts.notices import badge

RECENT_RUNS = 6

words, picture = st.columns(2, gap="large", vertical_alignment="center")
with words:
    st.title("DomainLock")
    st.subheader("Decide where your classifier works", anchor=False)
    st.markdown(
        "A model trained on one kind of image, its **domain**, often works on others too, where its owner "
        "never meant it to be used. Lock it, and it stays accurate at home and fails on the domains "
        "that you shut out."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        demo_button()
        st.page_link("pages/setup.py", label="Set up your own", icon=":material/tune:")
    st.caption("The demo locks a digit reader to handwriting in about half a minute, with no download and no GPU.")
picture.image(
    Path(__file__).parents[1] / "assets" / "idea.svg",
    width="stretch",
    alt="A locked classifier reads handwritten digits rightly, and fails on printed or photographed ones",
)

st.page_link(
    "pages/adapt.py",
    label="Or hand a model on, for a client to adapt to new images and unknown classes",
    icon=":material/move_down:",
)

if runs := list_runs()[:RECENT_RUNS]:
    st.subheader("Recent runs", anchor=False)
for run in runs:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.text(describe(run), width="stretch")
        badge(run.standing)
        st.page_link(page_of(run), label="Open", icon=":material/monitoring:", query_params={"run": run.id})
