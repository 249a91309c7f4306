"""Adding domains: from an upload, a path on the host, or a public set."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from domainlock.data.domain import count_files
from domainlock.data.listing import find_domains
from domainlock.data.naming import BUILT_IN, container_of, display_names, locate, shown_text
from domainlock.data.public.fetching import fetch, is_fetched
from domainlock.data.public.sets import SETS
from domainlock.data.uploads import delete_upload, keep_archive, keep_folder, uploaded_archives
from domainlock.errors import DataError
from pages.parts.access import require_host
from pages.parts.notices import notice
from pages.parts.progress import page_progress

_MOST_DOMAINS_AT_ONCE = 12
_LAYOUTS = (
    "A folder for each class, with or without `train` and `test` above them, or a CSV file of paths and labels. "
    "Several domains may lie side by side. An unauthorized domain needs no labels."
)


def own_domains() -> list[str]:
    """Uploads outlast a reload, so a new session starts with them."""
    require_host()
    if "own_domains" not in st.session_state:
        st.session_state["own_domains"] = [found for path in uploaded_archives() for found in _inside_upload(path)]
    return st.session_state["own_domains"]


def remove_domain(location: str) -> None:
    """An upload is deleted with its last domain. Nothing else on disk is touched."""
    own_domains().remove(location)
    for archive in uploaded_archives():
        if Path(location).is_relative_to(archive) and not any(
            Path(own).is_relative_to(archive) for own in own_domains()
        ):
            delete_upload(archive)


def add_domain_form() -> None:
    require_host()
    with st.container(border=True, key="add-domain"):
        archive, folder, path, public = st.tabs(
            ["Upload a zip", "Upload a folder", "Path on this machine", "Public set"]
        )
        # A new key empties an uploader, and frees the memory that held its files.
        turn = st.session_state.setdefault("uploads_taken", 0)
        with archive:
            kinds = ["zip", "tar", "gz", "tgz"]
            if upload := st.file_uploader("Your own images, as one archive", kinds, key=f"archive-{turn}"):
                _add_upload(lambda: keep_archive(upload.name, upload.getvalue()))
        with folder:
            files = st.file_uploader("Your own folder", accept_multiple_files="directory", key=f"folder-{turn}")
            if st.button(f"Add {len(files):,} files", icon=":material/add:", disabled=not files):
                _add_upload(lambda: keep_folder([(file.name, file.getvalue()) for file in files]))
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
    options = [*BUILT_IN, *own_domains()]
    names = dict(zip(options, display_names(options), strict=True))
    typed = st.selectbox(
        label, options, options.index(default) if default else None, lambda location: names.get(location, location),
        accept_new_options=True, key=key, persist_state="session",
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


def _inside_upload(archive: Path) -> list[str]:
    try:
        return find_domains(str(archive))[:_MOST_DOMAINS_AT_ONCE]
    except DataError:
        return [str(archive)]  # Its card says what is wrong, and can remove it.


def _add_upload(keep: Callable[[], Path]) -> None:
    def domains() -> list[str]:
        archive = keep()
        try:
            return _usable(find_domains(str(archive)))
        except DataError as error:
            message = shown_text(str(error), archive)
            delete_upload(archive)
            raise DataError(message) from None

    st.session_state["uploads_taken"] += 1
    _add(domains)


def _usable(locations: list[str]) -> list[str]:
    if len(locations) > _MOST_DOMAINS_AT_ONCE:
        raise DataError(f"It seems to hold {len(locations)} domains. Add at most {_MOST_DOMAINS_AT_ONCE} at a time.")
    if not any(map(count_files, locations)):
        raise DataError(f"{container_of(locations[0])[0]} holds no images.")
    return locations


def _add(find: Callable[[], list[str]]) -> None:
    """The first domain of one's own takes over from the demo's, as the authorized one."""
    try:
        with st.spinner("Looking at the files…"):
            locations = _usable(find())
    except DataError as error:
        st.session_state["own_domain_problem"] = str(error)
        st.rerun()
    own = own_domains()
    roles: dict[str, str] = {}
    takes_over = not any(st.session_state.get(f"role:{location}") == "source" for location in own)
    for location in (location for location in locations if location not in BUILT_IN):
        roles[location] = "source" if takes_over and not roles else "unauthorized"
        own += [location] * (location not in own)
    # A widget's value can be set only before it is drawn.
    st.session_state["next_roles"] = dict.fromkeys(BUILT_IN if takes_over and roles else (), "unused") | roles
    st.rerun()
