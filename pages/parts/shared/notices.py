"""Messages that may hold a user's own words. Streamlit's alerts would read those as Markdown."""

from collections.abc import Sequence
from typing import Literal

import streamlit as st

Tone = Literal["good", "warning", "error", "neutral"]
Colour = Literal["green", "orange", "red", "gray"]

_LOOKS: dict[Tone, tuple[Colour, str]] = {
    "good": ("green", ":material/check_circle:"),
    "warning": ("orange", ":material/warning:"),
    "error": ("red", ":material/cancel:"),
    "neutral": ("gray", ":material/help:"),
}
TONES: dict[str, Tone] = {
    "locked": "good",
    "authorized": "good",
    "holds": "good",
    "weakens": "warning",
    "gives way": "error",
    "unknown": "warning",
    "weak": "warning",
    "not locked": "error",
    "collapsed": "error",
    "failed": "error",
    "unauthorized": "error",
    "refused": "error",
}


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


def skipped_files(skipped: Sequence[tuple[str, str, str]]) -> None:
    with st.expander(f"Skipped files ({len(skipped):,})"):
        rows = [dict(zip(("Domain", "File", "Reason"), row, strict=True)) for row in skipped]
        st.dataframe(rows, hide_index=True, alt="Files that could not be read, with the reason")
