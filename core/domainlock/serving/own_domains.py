"""The domains that a host has added to their forms."""

from pathlib import Path

from domainlock.data.domain import count_files
from domainlock.data.listing import find_domains
from domainlock.data.naming import BUILT_IN, container_of, shown_text
from domainlock.data.uploads import delete_upload, upload_of, uploaded_archives
from domainlock.errors import DataError
from domainlock.serving.visitors import Visitor

_MOST_AT_ONCE = 12


def listed_domains(visitor: Visitor) -> list[str]:
    """Those that this visitor added, and those in every upload on this machine."""
    form, archives = visitor.form, [str(path) for path in uploaded_archives()]
    if archives != (seen := form.get("uploads_seen", [])):
        own = [place for place in form.get("own_domains", []) if not (held := upload_of(place)) or held.exists()]
        own += [found for archive in archives if archive not in seen for found in _inside_upload(archive)]
        visitor.fill_in({"own_domains": list(dict.fromkeys(own)), "uploads_seen": archives})
    return visitor.form.get("own_domains", [])


def add_domains(visitor: Visitor, locations: list[str]) -> None:
    """The first domain of one's own takes over from the demo's, as the authorized one."""
    _require_usable(locations)
    own, roles = listed_domains(visitor), dict[str, str]()
    takes_over = not any(visitor.form.get(f"role:{location}") == "source" for location in own)
    for location in (location for location in locations if location not in BUILT_IN):
        role = visitor.form.get(f"role:{location}", "unused")  # A domain that is added twice keeps its role.
        roles[location] = "source" if takes_over and not roles else "unauthorized" if role == "unused" else role
    chosen = dict.fromkeys(BUILT_IN if takes_over and roles else (), "unused") | roles
    visitor.fill_in({f"role:{location}": role for location, role in chosen.items()})
    visitor.fill_in({"own_domains": list(dict.fromkeys([*own, *roles]))})


def domains_in_upload(archive: Path) -> list[str]:
    """An upload that is of no use is deleted again."""
    try:
        _require_usable(locations := find_domains(str(archive)))
        return locations
    except DataError as error:
        message = shown_text(str(error), archive)
        delete_upload(archive)
        raise DataError(message) from None


def _inside_upload(archive: str) -> list[str]:
    try:
        return find_domains(archive)[:_MOST_AT_ONCE]
    except DataError:
        return [archive]  # Its card says what is wrong, and can remove it.


def _require_usable(locations: list[str]) -> None:
    if len(locations) > _MOST_AT_ONCE:
        raise DataError(f"It seems to hold {len(locations)} domains. Add at most {_MOST_AT_ONCE} at a time.")
    if not any(map(count_files, locations)):
        raise DataError(f"{container_of(locations[0])[0]} holds no images.")
