"""Runs on one device take turns, in the order in which they came.

Two at once would each be slower, and could exhaust each other's memory.
"""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from domainlock.runs.status import Reporter
from domainlock.storage import runs_folder, short_digest

_SECONDS_BETWEEN_LOOKS = 0.2


@contextmanager
def turn(device: str, reporter: Reporter) -> Iterator[None]:
    """Each worker holds a lock on its ticket, which the system frees if it dies."""
    # A cluster's machines may share the folder, and each of its jobs calls its own GPU the first.
    visible = os.environ.get("CUDA_VISIBLE_DEVICES") if device.startswith("cuda") else None
    place = repr((socket.gethostname(), device, visible))
    folder = runs_folder() / f".queue-{short_digest(place)}"
    desk = FileLock(folder / "desk")  # Held while tickets are drawn or thrown away.
    with desk:
        number = 1 + max(_tickets(folder), default=0)
        ticket = FileLock(folder / f"{number}.ticket")
        ticket.acquire()
    try:
        told = 0
        while True:
            with desk:
                ahead = sum(_is_held(folder / f"{other}.ticket") for other in _tickets(folder) if other < number)
            if not ahead:
                break
            if ahead != told:
                reporter.begin(f"Waiting for its turn: number {(told := ahead)} in the queue", "queued")
            reporter.stop_if_asked()
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        yield
    finally:
        with desk:
            ticket.release()
            Path(ticket.lock_file).unlink(missing_ok=True)


def _tickets(folder: Path) -> list[int]:
    return [int(path.stem) for path in folder.glob("*.ticket")]


def _is_held(ticket: Path) -> bool:
    try:
        FileLock(ticket, blocking=False).acquire().lock.release()
    except Timeout:
        return True
    ticket.unlink(missing_ok=True)
    return False
