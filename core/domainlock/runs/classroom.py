"""Who may see and do what, when the app is shared with a class."""

import os
import secrets
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from domainlock.data.naming import BUILT_IN
from domainlock.errors import AccessError, DomainLockError
from domainlock.runs.catalogue import is_recorded
from domainlock.runs.kinds import ClientRun, ImportedRun, open_run
from domainlock.runs.launch import start
from domainlock.runs.lock.config import DEMO, LockConfig
from domainlock.runs.run import Run

TOKEN_VARIABLE, LINK_VARIABLE, RUNS_VARIABLE = "DOMAINLOCK_HOST_TOKEN", "DOMAINLOCK_JOIN_LINK", "DOMAINLOCK_SHARED_RUNS"
GUEST_METHODS = ("seal-targeted", "seal", "tdso", "dso")
MOST_WAITING = 5
_MOST_GUEST_RUNS = 100  # While the server lives. Each takes about 25 MB of disk.
_GUEST_STEPS = 400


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

    @classmethod
    def from_environment(cls) -> Self:
        runs = set(os.environ.get(RUNS_VARIABLE, "").split())
        return cls(os.environ.get(TOKEN_VARIABLE) or None, os.environ.get(LINK_VARIABLE, ""), runs)

    def is_host(self, token: str | None) -> bool:
        return bool(
            self.token and token and secrets.compare_digest(self.token.encode(), token.encode(errors="replace"))
        )

    def shows(self, run: Run) -> bool:
        return run.id in self.shared or is_recorded(run)

    def shows_images_of(self, run: Run) -> bool:
        """Its training images, its file names, and answers that its guard would withhold."""
        return self.shows(run) and (self.shows_own_images or _is_built_in(run))

    def waiting(self) -> list[tuple[str, Run]]:
        return [(guest, run) for guest, run in self.guest_runs[-4 * MOST_WAITING :] if _is_active(run)]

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
            run = start(LockConfig.from_settings(settings | {"method": method}))
            self.guest_runs.append((guest, run))
            self.shared.add(run.id)
        return run


def _is_active(run: Run) -> bool:
    return run.path.exists() and run.status.active


def _is_built_in(run: Run) -> bool:
    if isinstance(run, ImportedRun) or getattr(run.config, "weights", None):
        return False
    if isinstance(run, ClientRun):  # Its map shows the vendor's images too.
        try:
            if not _is_built_in(open_run(Path(run.config.vendor))):
                return False
        except DomainLockError:
            return False
    return all(location in BUILT_IN for location in run.config.locations)
