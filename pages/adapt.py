import streamlit as st

from domainlock.runs.catalogue import is_recorded
from domainlock.runs.open_set_runs import OpenSetRun
from pages.parts.adapt.forms import client_form, vendor_form
from pages.parts.adapt.results import show_run
from pages.parts.shared.access import is_host
from pages.parts.shared.choosing import choose_run, heading, open_set_demo_button
from pages.parts.shared.memory import addressed
from pages.parts.shared.watching import watch
from pages.parts.shared.widgets import one_of

beside = heading("Adapt").container(horizontal=True, vertical_alignment="bottom")
view, steps = "Results", ["Vendor", "Client", "Results"]
if is_host():
    with beside:
        view = one_of("Step", steps, view, label_visibility="collapsed", **addressed("view", steps, view))

if view == "Vendor":
    vendor_form()
elif view == "Client":
    client_form()
else:
    if is_recorded(run := choose_run(beside, OpenSetRun)):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(
                "A **vendor** trains a model and hands on only its file. A **client** adapts it to unlabelled images "
                "of another domain, some of which show classes that the vendor never had. This run is a recording.",
                width="stretch",
            )
            open_set_demo_button("primary")
    watch(run, show_run)
