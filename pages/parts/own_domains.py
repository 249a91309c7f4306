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
from domainlock.errors import DataError, RunError
from domainlock.runs.deleting import runs_on_upload
from domainlock.storage import uploads_folder
from pages.parts import actions
from pages.parts.access import require_host
from pages.parts.choosing import describe
from pages.parts.memory import kept, visitor
from pages.parts.notices import notice
from pages.parts.progress import page_progress
from pages.parts.uploading import empty_uploader, uploader_key

_MOST_DOMAINS_AT_ONCE, _MOST_RUNS_NAMED = 12, 8
_LAYOUTS = (
    "A folder for each class, with or without `train` and `test` above them, or a CSV file of paths and labels. "
    "Several domains may lie side by side. An unauthorized domain needs no labels."
)


def own_domains() -> list[str]:
    """Those that this visitor added, and those in every upload on this machine."""
    require_host()
    form, archives = visitor().form, [str(path) for path in uploaded_archives()]
    if archives != (seen := form.get("uploads_seen", [])):
        own = [place for place in form.get("own_domains", []) if not (held := _upload_of(place)) or held.exists()]
        own += [found for archive in archives if archive not in seen for found in _inside_upload(Path(archive))]
        visitor().fill_in({"own_domains": list(dict.fromkeys(own)), "uploads_seen": archives})
    return visitor().form.get("own_domains", [])


def remove_button(location: str) -> None:
    """An upload is deleted with its last domain, after asking. Nothing else on disk is touched."""
    archive, others = _upload_of(location), [own for own in own_domains() if own != location]

    def take_off() -> None:
        visitor().fill_in({"own_domains": others, f"role:{location}": "unused"})

    if archive is None or archive in map(_upload_of, others):
        st.button("Remove", key=f"remove:{location}", type="tertiary", on_click=take_off, help="No file is deleted.")
        return
    with st.popover("Remove", key=f"ask:{location}", type="tertiary"):
        st.markdown("Delete this upload from this machine?")
        if runs := runs_on_upload(archive):
            more = [f"and {len(runs) - _MOST_RUNS_NAMED:,} more"] * (len(runs) > _MOST_RUNS_NAMED)
            st.text("\n".join(["These runs used it:", *map(describe, runs[:_MOST_RUNS_NAMED]), *more]))
            st.caption("Their models go on working. To resume, audit or repeat one, you would have to upload it again.")
        if st.button("Delete the upload", key=f"delete:{location}", type="primary"):
            try:
                actions.delete_upload(archive)
            except RunError as error:
                notice("error", "Could not delete", str(error))
                return
            take_off()
            st.rerun()


def add_domain_form() -> None:
    require_host()
    with st.container(border=True, key="add-domain"):
        archive, folder, path, public = st.tabs(
            ["Upload a zip", "Upload a folder", "Path on this machine", "Public set"]
        )
        with archive:
            kinds = ["zip", "tar", "gz", "tgz"]
            if upload := st.file_uploader("Your own images, as one archive", kinds, key=uploader_key("archive")):
                empty_uploader("archive", [upload])
                _add_upload(lambda: keep_archive(upload.name, upload.getvalue()))
        with folder:
            files = st.file_uploader("Your own folder", accept_multiple_files="directory", key=uploader_key("folder"))
            if st.button(f"Add {len(files):,} files", icon=":material/add:", disabled=not files):
                empty_uploader("folder", files)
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

    def unless_removed(location: str | None) -> str | None:
        return default if location and _upload_of(location) and location not in names else location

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


def _upload_of(location: str) -> Path | None:
    """The archive that holds it, or held it."""
    path = Path(location)
    return next((above for above in (path, *path.parents) if above.parent.parent == uploads_folder()), None)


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
    own, roles = own_domains(), dict[str, str]()
    takes_over = not any(visitor().form.get(f"role:{location}") == "source" for location in own)
    for location in (location for location in locations if location not in BUILT_IN):
        # A domain that is added twice keeps its role.
        role = visitor().form.get(f"role:{location}", "unused")
        roles[location] = "source" if takes_over and not roles else "unauthorized" if role == "unused" else role
    chosen = dict.fromkeys(BUILT_IN if takes_over and roles else (), "unused") | roles
    visitor().fill_in({f"role:{location}": role for location, role in chosen.items()})
    visitor().fill_in({"own_domains": list(dict.fromkeys([*own, *roles]))})
    st.rerun()
