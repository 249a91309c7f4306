"""What the server keeps for each browser: its forms, and the images that it uploaded to be checked."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from domainlock.deciding.inputs import gather
from domainlock.errors import AccessError
from domainlock.storage import runs_folder, write_atomically

GUEST_MEGABYTES, CLASS_MEGABYTES = 100, 1000
MINUTES_KEPT = 30
MOST_IMAGES_CHECKED, MOST_IMAGES_OF_A_GUEST = 1000, 24
_BYTES_FOR_AN_IMAGE = 1 << 18  # At least: its decision holds it decoded.


@dataclass
class Upload:
    name: str
    content: bytes
    images: int = 1  # A zip holds several.
    explained: tuple[object, list[Any]] = (None, [])  # By which run, and what it found.

    @property
    def size(self) -> int:
        return max(len(self.content), self.images * _BYTES_FOR_AN_IMAGE)


@dataclass
class Visitor:
    id: str
    is_host: bool
    form: dict[str, Any] = field(default_factory=dict)
    uploads: dict[str, list[Upload]] = field(default_factory=dict)  # By where on the pages they were given.
    refusal: str | None = None  # Why its last upload was not taken, until a page has said so.
    seen: float = 0.0

    def add_to_check(self, uploads: list[Upload]) -> None:
        """The newest come first."""
        for upload in uploads:
            upload.images = len(gather((upload.name, upload.content)))
        every = uploads + self.uploads.get("check", [])
        most = MOST_IMAGES_CHECKED if self.is_host else MOST_IMAGES_OF_A_GUEST
        if sum(upload.images for upload in every) > most:
            others = "use `domainlock check`" if self.is_host else "send fewer"
            self.refusal = f"The page holds up to {most:,} images at once. Clear the earlier ones, or {others}."
        else:
            self.uploads["check"] = every

    def fill_in(self, values: dict[str, Any]) -> None:
        """The host's forms outlast the server, as their uploaded domains do. Nothing of a guest's is stored."""
        self.form |= values
        if self.is_host:
            with suppress(OSError):  # A read-only home can still be browsed.
                write_atomically(_form_file(self.id), json.dumps(self.form).encode(), durable=False)


class _Arrival(NamedTuple):
    guest: str
    size: int
    is_held: Callable[[], bool]


class Visitors:
    def __init__(self) -> None:
        self._known: dict[tuple[str, bool], Visitor] = {}
        self._arrivals: list[_Arrival] = []  # Files on their way in, that no page has taken yet.
        self._lock = threading.RLock()

    def find(self, identity: str, is_host: bool) -> Visitor:
        """`identity` must be fit for a file's name."""
        with self._lock:
            now = time.monotonic()
            self._known = {key: kept for key, kept in self._known.items() if now - kept.seen < 60 * MINUTES_KEPT}
            if (visitor := self._known.get((identity, is_host))) is None:
                visitor = self._known[identity, is_host] = Visitor(identity, is_host)
                with suppress(OSError, ValueError, TypeError):
                    visitor.form |= json.loads(_form_file(identity).read_bytes()) if is_host else {}
            visitor.seen = now
            return visitor

    def admit(self, guest: str, size: int, is_held: Callable[[], bool]) -> None:
        """Reserves room for a guest's file before any of it is read, for as long as `is_held`."""
        with self._lock:
            visitor, size = self.find(guest, False), max(size, _BYTES_FOR_AN_IMAGE)
            self._arrivals = [arrival for arrival in self._arrivals if arrival.is_held()]
            held = [(arrival.guest, arrival.size) for arrival in self._arrivals]
            for other in (other for other in self._known.values() if not other.is_host):
                held += [(other.id, upload.size) for uploads in list(other.uploads.values()) for upload in uploads]
            if size + sum(taken for owner, taken in held if owner == guest) > GUEST_MEGABYTES << 20:
                visitor.refusal = f"A guest's files may have {GUEST_MEGABYTES} MB in all. Clear some, or send less."
            elif size + sum(taken for _, taken in held) > CLASS_MEGABYTES << 20:
                visitor.refusal = "The server holds as many of the guests' files as it can. Try again later."
            else:
                self._arrivals.append(_Arrival(guest, size, is_held))
                return
            raise AccessError(visitor.refusal)


def _form_file(identity: str) -> Path:
    return runs_folder().with_name("forms") / f"{identity}.json"
