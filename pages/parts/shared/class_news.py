"""A guest's pages follow the host: a shared run or an opened queue shows without a reload."""

import streamlit as st

from pages.parts.shared.access import SERVER, is_host
from pages.parts.shared.choosing import own_run
from pages.parts.shared.memory import visitor
from pages.parts.shared.widgets import link

_SECONDS_BETWEEN_LOOKS = 2


def follow_class(with_links: bool) -> None:
    if (room := SERVER.room) is None or is_host():
        return
    news, own = room.news(), own_run()

    @st.fragment(run_every=_SECONDS_BETWEEN_LOOKS)
    def listen() -> None:
        if room.news() != news or visitor().refusal:
            st.rerun()

    listen()
    live = next((run for run in news.live if run != own), None)
    links = {"Open your run": (own, "person"), "Watch the live run": (live, "sensors")}
    with st.container(horizontal=True):
        for label, (run, icon) in links.items():
            if with_links and run and run.id != st.query_params.get("run"):
                link(label, run.page, icon, run=run.id)
