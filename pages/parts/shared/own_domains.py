"""Adding domains: from an upload, a path on the host, or a public set."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from domainlock.data.listing import find_domains
from domainlock.data.naming import BUILT_IN, display_names, locate
from domainlock.data.public.fetching import fetch, is_fetched
from domainlock.data.public.sets import SETS
from domainlock.data.uploads import keep_archive, keep_folder, upload_of
from domainlock.errors import DataError
from domainlock.runs.deleting import runs_on_upload
from domainlock.serving.own_domains import add_domains, domains_in_upload, listed_domains
from pages.parts.shared.access import access
from pages.parts.shared.choosing import describe
from pages.parts.shared.memory import kept, visitor
from pages.parts.shared.notices import errors_as, notice, page_progress
from pages.parts.shared.uploading import empty_uploader, uploader_key

_MOST_RUNS_NAMED = 8
_LAYOUTS = (
    "A folder for each class, with or without `train` and `test` above them, or a CSV file of paths and labels. "
    "Several domains may lie side by side. An unauthorized domain needs no labels."
)


def own_domains() -> list[str]:
    access().require_host()
    return listed_domains(visitor())


def remove_button(location: str) -> None:
    """An upload is deleted with its last domain, after asking. Nothing else on disk is touched."""
    archive, others = upload_of(location), [own for own in own_domains() if own != location]

    def take_off() -> None:
        visitor().fill_in({"own_domains": others, f"role:{location}": "unused"})

    if archive is None or archive in map(upload_of, others):
        st.button("Remove", key=f"remove:{location}", type="tertiary", on_click=take_off, help="No file is deleted.")
        return
    with st.popover("Remove", key=f"ask:{location}", type="tertiary"):
        st.markdown("Delete this upload from this machine?")
        if runs := runs_on_upload(archive):
            more = [f"and {len(runs) - _MOST_RUNS_NAMED:,} more"] * (len(runs) > _MOST_RUNS_NAMED)
            st.text("\n".join(["These runs used it:", *map(describe, runs[:_MOST_RUNS_NAMED]), *more]))
            st.caption("Their models go on working. To resume, audit or repeat one, you would have to upload it again.")
        if st.button("Delete the upload", key=f"delete:{location}", type="primary"):
            with errors_as("Could not delete"):
                access().delete_upload(archive)
                take_off()
                st.rerun()


def add_domain_form() -> None:
    access().require_host()
    with st.container(border=True, key="add-domain"):
        tabs = ["Upload a zip", "Upload a folder", "Path on this machine", "Public set"]
        archive, folder, path, public = st.tabs(tabs)
        with archive:
            kinds = ["zip", "tar", "gz", "tgz"]
            if upload := st.file_uploader("Your own images, as one archive", kinds, key=uploader_key("archive")):
                empty_uploader("archive", [upload])
                _add(lambda: domains_in_upload(keep_archive(upload.name, upload.getvalue())))
        with folder:
            files = st.file_uploader("Your own folder", accept_multiple_files="directory", key=uploader_key("folder"))
            if st.button(f"Add {len(files):,} files", icon=":material/add:", disabled=not files):
                empty_uploader("folder", files)
                _add(lambda: domains_in_upload(keep_folder([(file.name, file.getvalue()) for file in files])))
        with path, st.form("own_domain", clear_on_submit=True, border=False):
            row = st.container(horizontal=True, vertical_alignment="bottom")
            typed = row.text_input("A folder, archive or list file", placeholder="~/photos/factory")
            if row.form_submit_button("Add domain", icon=":material/add:"):
                _add(lambda: find_domains(locate(unquoted(typed))))
        with public:
            _public_form()
        st.caption(_LAYOUTS)
        if problem := st.session_state.pop("own_domain_problem", None):
            notice("error", "That domain cannot be added", problem)


def domain_select(label: str, key: str, default: str | None) -> str | None:
    options = list(names := display_names([*BUILT_IN, *own_domains()]))

    def unless_removed(location: str | None) -> str | None:
        return default if location and upload_of(location) and location not in names else location

    typed = st.selectbox(
        label, options, options.index(default) if default else None, lambda location: names.get(location, location),
        accept_new_options=True, **kept(key, unless_removed),
        help="Pick one, or type a path on this machine. Uploads and public sets are added on the Set up page.",
    )  # fmt: skip
    return None if typed is None else locate(unquoted(typed))


def unquoted(path: str) -> str:
    """File managers put quotes around a copied path."""
    return path.strip().strip("\"'")


def _public_form() -> None:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    name = row.selectbox("Data set", SETS, format_func=lambda name: SETS[name].title, width=220)
    found, archive = SETS[name], ""
    at_hand = all(map(is_fetched, found.domains))
    if not (found.repository or at_hand):
        archive = unquoted(row.text_input("Path of its archive on this machine"))
    label = "Download and add" if found.repository and not at_hand else "Add its domains"
    pressed = row.button(label, icon=":material/download:")
    st.text(found.about + ("" if found.repository else f" It has no dependable link: bring {found.archive}."))
    if pressed:
        with page_progress() as begin:
            _add(lambda: fetch(name, Path(archive).expanduser() if archive else None, begin))


def _add(find: Callable[[], list[str]]) -> None:
    try:
        with st.spinner("Looking at the files…"):
            add_domains(visitor(), find())
    except DataError as error:
        st.session_state["own_domain_problem"] = str(error)
    st.rerun()
