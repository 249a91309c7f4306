"""How a worker tells of its progress, and hears that it should stop."""

import os
import time
from pathlib import Path
from typing import Literal

import psutil
from pydantic import Field

from domainlock.progress import Progress
from domainlock.storage import Folder, Record

State = Literal["starting", "queued", "running", "stopped", "failed", "finished"]

_SECONDS_BETWEEN_REPORTS = 0.2
_LOW_MEMORY_SHARE = 0.05


class Status(Record):
    file_name = "status.json"

    state: State
    activity: str = ""
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    seconds_spent: float = 0.0
    cause: str | None = None  # Of a failure.
    pid: int | None = None
    short_of_memory: bool = False
    notes: list[str] = Field(default_factory=list)  # What happened on the way, such as a checkpoint found damaged.
    written: float = Field(default_factory=time.time)

    @property
    def active(self) -> bool:
        return self.state in ("starting", "queued", "running")

    def writer_lives(self) -> bool:
        """A process that began later has only inherited its number."""
        try:
            return self.pid is not None and psutil.Process(self.pid).create_time() <= self.written + 1
        except psutil.Error:
            return False

    def detail(self) -> str:
        count = f"{self.done:,} of {self.total:,}" if self.total else ""
        return count if self.seconds_left is None else f"{count}, {duration(self.seconds_left)} left"


class StopRequested(Exception):
    pass


class Reporter:
    def __init__(self, folder: Folder, stop_file: Path, earlier: Status) -> None:
        self._folder, self._stop_file, self._notes = folder, stop_file, list(earlier.notes)
        self._origin = time.monotonic() - earlier.seconds_spent
        self._status, self._written = Status(state="running"), 0.0
        self.begin("Starting")

    def begin(self, activity: str, state: State = "running") -> Progress:
        """The function returned may raise StopRequested."""
        if self._status.state == "queued":
            self._origin += time.monotonic() - self._written  # Waiting is not work.
        self._status = Status(state=state, activity=activity)
        self._write()
        first: tuple[float, int] | None = None

        def progress(done: int, total: int) -> None:
            nonlocal first
            now = time.monotonic()
            first = first or (now, done)
            self._status.done, self._status.total = done, total
            self.stop_if_asked()
            if now - self._written >= _SECONDS_BETWEEN_REPORTS:
                if done > first[1]:
                    self._status.seconds_left = (total - done) * (now - first[0]) / (done - first[1])
                self._write()

        return progress

    def note(self, text: str) -> None:
        """Kept with the run, for whoever reads its result."""
        self._notes += [text] * (text not in self._notes)
        self._write()

    def stop_if_asked(self) -> None:
        if self._stop_file.exists():
            raise StopRequested

    def end(self, state: State, cause: str | None = None) -> None:
        self._status.state, self._status.cause, self._status.seconds_left = state, cause, None
        self._write(durable=True)

    def _write(self, durable: bool = False) -> None:
        memory, self._written = psutil.virtual_memory(), time.monotonic()
        status, is_short = self._status, memory.available < _LOW_MEMORY_SHARE * memory.total
        status.notes, status.pid, status.short_of_memory = self._notes, os.getpid(), is_short
        status.written, status.seconds_spent = time.time(), self._written - self._origin
        self._folder.write(status, durable=durable)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
