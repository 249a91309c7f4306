"""Choosing domains by their thumbnails."""

from collections import defaultdict

import numpy as np
import streamlit as st

from domainlock.data.decoding import Pixels
from domainlock.data.domain import class_names, count_files, sample_images
from domainlock.data.naming import BUILT_IN, display_names
from domainlock.data.thumbnails import resized
from domainlock.errors import DataError
from domainlock.pipelines.lock.config import DEMO
from pages.parts.shared.memory import kept
from pages.parts.shared.own_domains import add_domain_form, own_domains, remove_button

_ROLES = {"source": "Authorized", "unauthorized": "Unauthorized", "evaluate_on": "Test only", "unused": "Not used"}
_HINT = (
    "The model should work on **authorized** domains, and fail on the rest. Targeted methods train against "
    "**unauthorized** ones. No method ever trains on a **test only** domain."
)
_CARDS_IN_A_ROW = 4


def choose_domains() -> dict[str, list[str]]:
    """The chosen locations, by the config's name for their role."""
    chosen = defaultdict(list)
    for index, (location, name) in enumerate(display_names([*BUILT_IN, *own_domains()]).items()):
        if index % _CARDS_IN_A_ROW == 0:
            columns = st.columns(_CARDS_IN_A_ROW)
        with columns[index % _CARDS_IN_A_ROW].container(border=True, height="stretch", key=f"domain-{index}"):
            chosen[_card(location, name)].append(location)
    chosen.pop("unused", None)
    add_domain_form()
    return chosen


def preview(location: str, name: str) -> None:
    strip, about = _preview(location)
    st.image(strip, width="stretch", output_format="PNG", alt=f"Sample images of {name}")
    st.caption(about)


def _card(location: str, name: str) -> str:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.text(name, width="stretch")
        if location not in BUILT_IN:
            remove_button(location)
    try:
        preview(location, name)
    except DataError as error:
        st.text(str(error))
    st.space("stretch")
    usual = list(_ROLES).index(next((role for role in DEMO if location in DEMO[role]), "unused"))
    return st.selectbox("Role", _ROLES, usual, _ROLES.__getitem__, help=_HINT, **kept(f"role:{location}"))


@st.cache_data(ttl=300, show_spinner=False)
def _preview(location: str) -> tuple[Pixels, str]:
    images = sample_images(location, 5, 32 if location in BUILT_IN else 96)
    if not images:
        raise DataError(f"No readable image was found in a sample of {location}.")
    about = (
        BUILT_IN.get(location) or f"{count_files(location):,} images in {len(classes_of(location)) or 'no'} classes."
    )
    return np.hstack([resized(image, 96) for image in images]), about


@st.cache_data(ttl=60, show_spinner=False)
def classes_of(location: str) -> list[str]:
    return class_names(location)
