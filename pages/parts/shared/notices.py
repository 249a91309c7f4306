"""Messages that may hold a user's own words. Streamlit's alerts would read those as Markdown."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import streamlit as st

from domainlock.errors import DomainLockError
from domainlock.progress import Begin

Tone = Literal["good", "warning", "error", "neutral"]
_LOOKS: dict[Tone, tuple[Any, str]] = {
    "good": ("green", ":material/check_circle:"),
    "warning": ("orange", ":material/warning:"),
    "error": ("red", ":material/cancel:"),
    "neutral": ("gray", ":material/help:"),
}
_WORDS: dict[Tone, tuple[str, ...]] = {
    "good": ("locked", "authorized", "holds"),
    "warning": ("weak", "weakens", "unknown"),
    "error": ("not locked", "collapsed", "failed", "gives way", "unauthorized", "refused"),
}
TONES = {word: tone for tone, words in _WORDS.items() for word in words}
_SECONDS_BETWEEN_UPDATES = 0.25


def badge(word: str, judge: str = "") -> None:
    """A verdict, state or decision: a word and an icon, never a colour alone."""
    colour, icon = _LOOKS[TONES.get(word, "neutral")]
    st.badge(f"{judge}: {word}" if judge else word.capitalize(), color=colour, icon=icon)


def notice(tone: Tone, title: str, text: str) -> None:
    """`title` is ours; `text` may be anybody's."""
    colour, icon = _LOOKS[tone]
    with st.container(border=True, gap="xsmall", height="stretch"):
        st.markdown(f":{colour}[{icon} **{title}**]")
        st.text(text)


def warn(title: str, *lines: str | None) -> None:
    """Only if there is anything to say."""
    if text := "\n".join(filter(None, lines)):
        notice("warning", title, text)


@contextmanager
def errors_as(title: str, tone: Tone = "error") -> Iterator[None]:
    """An error that the user can put right ends the block, and is shown."""
    try:
        yield
    except DomainLockError as error:
        notice(tone, title, str(error))


def skipped_files(skipped: Sequence[tuple[str, str, str]]) -> None:
    with st.expander(f"Skipped files ({len(skipped):,})"):
        rows = [dict(zip(("Domain", "File", "Reason"), row, strict=True)) for row in skipped]
        st.dataframe(rows, hide_index=True, alt="Files that could not be read, with the reason")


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
