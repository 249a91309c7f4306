"""Choosing domains by their thumbnails."""

from collections import defaultdict

import numpy as np
import streamlit as st

from domainlock.data.decoding import Pixels, preprocess
from domainlock.data.domain import count_files, sample_images
from domainlock.data.naming import BUILT_IN, display_names, locate
from domainlock.data.thumbnails import resized
from domainlock.errors import DataError
from domainlock.runs.lock.config import DEMO
from pages.parts.notices import notice

_ROLES = {
    "source": "Authorized",
    "unauthorized": "Unauthorized",
    "evaluate_on": "Test only",
    "unused": "Not used",
}
_CARDS_IN_A_ROW = 4


def choose_domains() -> dict[str, list[str]]:
    """The chosen locations, by the config's name for their role."""
    own: list[str] = st.session_state.setdefault("own_domains", [])
    locations = [*BUILT_IN, *own]
    chosen = defaultdict(list)
    for index, (location, name) in enumerate(zip(locations, display_names(locations), strict=True)):
        if index % _CARDS_IN_A_ROW == 0:
            columns = st.columns(_CARDS_IN_A_ROW)
        with columns[index % _CARDS_IN_A_ROW].container(border=True, height="stretch", key=f"domain-{index}"):
            chosen[_card(location, name)].append(location)
    chosen.pop("unused", None)

    with st.form("own_domain", clear_on_submit=True, border=False):
        row = st.container(horizontal=True, vertical_alignment="bottom")
        row.text_input(
            "Your own folder or zip on this machine",
            key="own_path",
            placeholder="~/photos/factory",
            help="A folder of images for each class, with or without `train` and `test` above them. "
            "An unauthorized domain may also be one flat folder with no labels.",
        )
        row.form_submit_button("Add domain", icon=":material/add:", on_click=_add_own)
    if problem := st.session_state.pop("own_domain_problem", None):
        notice("error", "That domain cannot be added", problem)
    return chosen


def preview(location: str, name: str) -> None:
    strip, about = _preview(location)
    st.image(strip, width="stretch", output_format="PNG", alt=f"Sample images of {name}")
    st.caption(about)


def _card(location: str, name: str) -> str:
    st.text(name)
    try:
        preview(location, name)
    except DataError as error:
        st.text(str(error))
    st.space("stretch")
    st.session_state.setdefault(f"role:{location}", next((role for role in DEMO if location in DEMO[role]), "unused"))
    return st.selectbox(
        "Role",
        _ROLES,
        format_func=_ROLES.__getitem__,
        key=f"role:{location}",
        persist_state="session",
        help="The model should work on **authorized** domains, and fail on the rest. Targeted methods train against "
        "**unauthorized** ones. No method ever trains on a **test only** domain.",
    )


@st.cache_data(ttl=300, show_spinner=False)
def _preview(location: str) -> tuple[Pixels, str]:
    images = sample_images(location, 5)
    if not images:
        raise DataError(f"No readable image was found in a sample of {location}.")
    strip = np.hstack([resized(preprocess(image, min(96, max(image.size))), 96) for image in images])
    return strip, BUILT_IN.get(location) or f"{count_files(location):,} files of your own."


def _add_own() -> None:
    """The first domain of one's own takes over from the demo's, as the authorized one."""
    own = st.session_state["own_domains"]
    try:
        # File managers put quotes around a copied path.
        location = locate(st.session_state["own_path"].strip().strip("\"'"))
        _preview(location)
    except DataError as error:
        st.session_state["own_domain_problem"] = str(error)
        return
    if location in own or location in BUILT_IN:
        return
    if not own:
        st.session_state.update({f"role:{name}": "unused" for name in BUILT_IN})
    st.session_state[f"role:{location}"] = "unauthorized" if own else "source"
    own.append(location)
