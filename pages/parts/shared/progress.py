"""A progress bar for work that a page does itself."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st

from domainlock.progress import Begin

_SECONDS_BETWEEN_UPDATES = 0.25


@contextmanager
def page_progress() -> Iterator[Begin]:
    slot, shown = st.empty(), time.monotonic()

    def begin(activity: str) -> Callable[[int, int], None]:
        def progress(done: int, total: int) -> None:
            nonlocal shown
            if time.monotonic() - shown > _SECONDS_BETWEEN_UPDATES:
                with slot.container(gap="xsmall"):
                    st.text(f"{activity}…")
                    st.progress(min(1.0, done / max(1, total)))
                shown = time.monotonic()

        return progress

    try:
        yield begin
    finally:
        slot.empty()
