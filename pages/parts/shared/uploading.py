"""Files from the browser. They are taken out of their uploader at once, which would otherwise hold them for good."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.typing import UploadedFile

from domainlock.serving.visitors import Upload
from pages.parts.shared.memory import visitor
from pages.parts.shared.notices import notice

IMAGE_MEGABYTES = 100  # For uploads of images, which guests may make too.
_KEYS = 8  # They are used in turn, since a session holds on to a little for every key that it has seen.


def uploader(label: str, place: str, take: Callable[[list[Upload]], None], **options: Any) -> None:
    def receive() -> None:
        given = st.session_state[key]
        if files := [file for file in (given if isinstance(given, list) else [given]) if file is not None]:
            take([Upload(file.name, file.getvalue()) for file in files])
            empty_uploader(place, files)

    st.file_uploader(
        label, key=(key := uploader_key(place)), on_change=receive, max_upload_size=IMAGE_MEGABYTES, **options
    )


def picture_input(label: str, place: str) -> Upload | None:
    """One image, which stays until another takes its place."""
    uploads = visitor().uploads
    uploader(label, place, lambda files: visitor().uploads.update({place: files}))
    if place not in uploads:
        return None
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.text(uploads[place][0].name, width="stretch")
        st.button("Clear", key=f"clear:{place}", type="tertiary", on_click=clear, args=(place,))
    return uploads[place][0]


def clear(place: str) -> None:
    visitor().uploads.pop(place, None)


def uploader_key(place: str) -> str:
    return f"{place}-{st.session_state.setdefault(f'turn:{place}', 0)}"


def empty_uploader(place: str, files: list[UploadedFile]) -> None:
    """A new key empties the widget, but does not free its files."""
    st.session_state[f"turn:{place}"] = (st.session_state[f"turn:{place}"] + 1) % _KEYS
    context = get_script_run_ctx()
    assert context is not None
    for file in files:
        context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]


def show_refusal() -> None:
    if refusal := visitor().refusal:
        visitor().refusal = None
        with st.container(key="refusal"):  # A phone shows it wherever the page is scrolled to.
            notice("error", "A file was not taken", refusal)
