"""Who may see and do what, when the app is shared with a class."""

import os
import secrets
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from domainlock.data.naming import BUILT_IN
from domainlock.errors import AccessError, DomainLockError
from domainlock.models.architecture import OWN
from domainlock.pipelines.lock.config import DEMO, LockConfig
from domainlock.runs.catalogue import is_recorded, list_runs, start_run
from domainlock.runs.run import Run
from domainlock.runs.stored import Name, Stored, open_stored

TOKEN_VARIABLE, LINK_VARIABLE, RUNS_VARIABLE = "DOMAINLOCK_HOST_TOKEN", "DOMAINLOCK_JOIN_LINK", "DOMAINLOCK_SHARED_RUNS"
GUEST_METHODS = ("seal-targeted", "seal", "tdso", "dso")
MOST_WAITING = 5
_MOST_GUEST_RUNS = 100  # While the server lives. Each takes about 25 MB of disk.
_GUEST_STEPS = 400
_SECONDS_NEWS_LASTS = 0.5  # Every guest's page asks for it, all the time.


class News(NamedTuple):
    """A guest's page is drawn again when any of this changes."""

    settings: tuple[frozenset[str], bool, bool]
    live: list[Run]  # Shared runs that are under way: the host's, and then the guests' in their turn.


@dataclass
class Classroom:
    """It lives as long as the server, so that every class starts with nothing shared."""

    token: str | None  # Without one, nobody is the host.
    link: str
    shared: set[str] = field(default_factory=set)  # Ids of runs.
    shows_own_images: bool = False
    takes_guest_runs: bool = False
    guest_runs: list[tuple[str, Run]] = field(default_factory=list)  # With the guest who queued each.
    _queueing: threading.Lock = field(default_factory=threading.Lock)
    _live: tuple[float, frozenset[str], list[Run]] = (0.0, frozenset(), [])

    @classmethod
    def from_environment(cls) -> Self:
        runs = set(os.environ.get(RUNS_VARIABLE, "").split())
        return cls(os.environ.get(TOKEN_VARIABLE) or None, os.environ.get(LINK_VARIABLE, ""), runs)

    def is_host(self, token: str | None) -> bool:
        given = (token or "").encode(errors="replace")
        return bool(self.token and secrets.compare_digest(self.token.encode(), given))

    def shows(self, run: Stored) -> bool:
        return run.id in self.shared or is_recorded(run)

    def shows_images_of(self, run: Stored) -> bool:
        """Its training images, its file names, and answers that its guard would withhold."""
        return self.shows(run) and (self.shows_own_images or _is_built_in(run))

    def news(self) -> News:
        shared = frozenset(self.shared)
        if time.monotonic() - self._live[0] > _SECONDS_NEWS_LASTS or shared != self._live[1]:
            queued = [run for _, run in self.waiting() if run.id in shared]
            hosts = [run for run in list_runs(Run) if run.id in shared and run not in queued and run.is_active]
            self._live = time.monotonic(), shared, hosts + queued
        return News((shared, self.shows_own_images, self.takes_guest_runs), self._live[2])

    def run_of(self, guest: str) -> Run | None:
        """Their latest."""
        own = (run for owner, run in reversed(self.guest_runs) if owner == guest)
        return next((run for run in own if self.shows(run) and not run.is_gone), None)

    def waiting(self) -> list[tuple[str, Run]]:
        return [(guest, run) for guest, run in self.guest_runs[-4 * MOST_WAITING :] if run.is_active]

    def queue(self, guest: str, method: str, source: str) -> Run:
        """A short run on built-in digits, which the whole class can then see."""
        if not self.takes_guest_runs:
            raise AccessError("The host has not opened the queue.")
        if method not in GUEST_METHODS or source not in BUILT_IN:
            raise AccessError("Guests can queue only the preset runs.")
        with self._queueing:
            waiting = self.waiting()
            if any(other == guest for other, _ in waiting):
                raise AccessError("You have a run in the queue already.")
            if len(waiting) >= MOST_WAITING or len(self.guest_runs) >= _MOST_GUEST_RUNS:
                raise AccessError("The queue is full. Try again when a run has ended.")
            others = [name for name in (*DEMO["source"], *DEMO["unauthorized"]) if name != source]
            settings: dict[str, Any] = {"source": source, "unauthorized": others, "steps": _GUEST_STEPS}
            run = start_run(LockConfig.from_settings(settings | {"method": method}))
            self.guest_runs.append((guest, run))
            number = list(dict(self.guest_runs)).index(guest) + 1
            run.write(Name(name=f"Guest {number}: {run.config.method.title} on {source}"))
            self.shared.add(run.id)
        return run


def _is_built_in(run: Stored) -> bool:
    """Whether nothing of the host's own went into it. A client's map shows its vendor's images too."""
    settings = run.header["settings"]
    try:
        if "vendor" in settings and not _is_built_in(open_stored(Path(settings["vendor"]))):
            return False
    except DomainLockError:
        return False
    is_own = settings.get("weights") or settings.get("backbone", "").startswith(OWN)
    return not is_own and isinstance(run, Run) and set(run.config.locations) <= BUILT_IN.keys()
