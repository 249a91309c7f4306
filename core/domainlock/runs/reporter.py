"""How a worker tells of its progress, and hears that it should stop."""

import os
import time
from collections.abc import Callable

import psutil

from domainlock.runs.records import State, Status
from domainlock.runs.run import Run

_SECONDS_BETWEEN_REPORTS = 0.2
_LOW_MEMORY_SHARE = 0.05


class StopRequested(Exception):
    pass


class Reporter:
    def __init__(self, run: Run, earlier: Status) -> None:
        self._run, self._notes = run, list(earlier.notes)
        self._origin = time.monotonic() - earlier.seconds_spent
        self._status = Status(state="running")
        self._written = 0.0
        self.begin("Starting")

    def begin(self, activity: str, state: State = "running") -> Callable[[int, int], None]:
        """Announce an activity. The function returned takes (done, total), and may raise StopRequested."""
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
        if self._run.stop_file.exists():
            raise StopRequested

    def end(self, state: State, cause: str | None = None) -> None:
        self._status.state, self._status.cause, self._status.seconds_left = state, cause, None
        self._write(durable=True)

    def _write(self, durable: bool = False) -> None:
        memory = psutil.virtual_memory()
        self._written = time.monotonic()
        facts = {
            "notes": self._notes,
            "pid": os.getpid(),
            "written": time.time(),
            "seconds_spent": self._written - self._origin,
            "short_of_memory": memory.available < _LOW_MEMORY_SHARE * memory.total,
        }
        self._run.write(self._status.model_copy(update=facts), durable=durable)
