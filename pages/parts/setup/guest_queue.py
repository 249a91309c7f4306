"""What a guest has in place of Set up."""

import streamlit as st

from domainlock.data.naming import BUILT_IN
from domainlock.locking import METHODS
from domainlock.serving.classroom import GUEST_METHODS, MOST_WAITING, Classroom
from pages.parts.shared.choosing import go_to, own_run
from pages.parts.shared.domain_cards import preview
from pages.parts.shared.fields import method_input
from pages.parts.shared.memory import kept, visitor
from pages.parts.shared.notices import errors_as
from pages.parts.shared.widgets import link


def guest_form(room: Classroom) -> None:
    if not room.takes_guest_runs:
        st.info("Only the host can set up runs, until they open the queue to guests.", title="You are a guest")
        link("Watch a shared run", "train", "monitoring")
        return
    st.markdown("Queue a short run. It locks a digit reader to one domain, against the other three.")
    domain, choices = st.columns([1, 2], gap="large")
    with domain:
        source = st.selectbox("Authorized domain", BUILT_IN, **kept("guest_source"))
        preview(source, source)
    with choices:
        method = method_input({name: METHODS[name] for name in GUEST_METHODS}, "guest_method")
        st.caption(f"{len(room.waiting())} of {MOST_WAITING} places in the queue are taken.")
        is_waiting = (own := own_run()) is not None and own.status.active
        if is_waiting:
            st.caption("You have a run in the queue already.")
        if st.button("Join the queue", type="primary", icon=":material/play_arrow:", disabled=is_waiting):
            with errors_as("Not queued", "warning"):
                go_to(room.queue(visitor().id, method.name, source))
