import segno
import streamlit as st

from domainlock.runs.catalogue import list_runs
from pages.parts.shared.access import SERVER, access, is_host
from pages.parts.shared.choosing import describe, heading


def switch(setting: str, label: str) -> None:
    st.session_state[setting] = getattr(room, setting)
    st.toggle(label, key=setting, on_change=lambda: access().allow(setting, st.session_state[setting]))


def share_chosen() -> None:
    for run in runs.values():
        access().share(run, run.id in st.session_state["shared"])


room = SERVER.room
assert room is not None
heading("Classroom")
code, controls = st.columns([2, 3], gap="large")
if room.link:
    qr_code = segno.make(room.link, micro=False).png_data_uri(scale=12, border=3)
    code.image(qr_code, width=380, alt="A QR code of the join link")
    code.code(room.link, None)
with controls:
    if not is_host():
        st.markdown(
            "You are a **guest**. You can watch the runs that the host shares, take the tour, and test your own "
            "images on the Authorize page. Nobody else sees those, and they are not stored."
        )
        st.stop()
    st.markdown("You are the **host**. Guests join with this code, on the same network. It holds no secret.")
    runs = {run.id: run for run in list_runs()}
    st.session_state["shared"] = [key for key in runs if key in room.shared]
    st.multiselect(
        "Runs that guests see, beside the recorded one", runs, format_func=lambda key: describe(runs[key]),
        key="shared", on_change=share_chosen, placeholder="None",
    )  # fmt: skip
    switch("shows_own_images", "Show images of your own data")
    st.caption("For shared runs on your own data: samples, the map, file names, and the unlocked network's answers.")
    switch("takes_guest_runs", "Let guests queue small runs")
    st.caption("On built-in digits only, one for each guest, and five in all at a time. Everyone sees them.")
