"""A file in a folder or an archive, and reading many of them at once."""

import os
import threading
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from typing import IO

from domainlock.data.decoding import HEAD_BYTES, Pixels, pixels_of, require_image
from domainlock.data.limits import MAX_FILE_BYTES
from domainlock.errors import UnreadableImageError

Parts = tuple[str, ...]

# Those that the process may use, on Linux. Read early: loading torch may bind this thread to one of them.
CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
CORE_COUNT = len(CORES) if CORES else os.cpu_count() or 1
_SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini", "icon\r"}
_FILES_PER_TASK = 16
_MAX_THREADS = 8  # Each may hold a whole photograph.
_LARGE_FILE_BYTES = 32 << 20
_one_large_file = threading.Lock()


@dataclass(frozen=True, eq=False, slots=True)
class Entry:
    """A file, named by its path below the folder or archive that holds it."""

    parts: Parts
    size: int
    stamp: str  # Changes when the file does.
    open: Callable[[], IO[bytes]]

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    def read(self, most: int | None = None) -> bytes:
        if most is None and self.size > MAX_FILE_BYTES:
            raise UnreadableImageError(f"The file is larger than {MAX_FILE_BYTES >> 30} GB.")
        try:
            with self.open() as file:
                return file.read(min(self.size, most or self.size))
        except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            cause = "it needs a password" if "password" in str(error) else getattr(error, "strerror", None) or error
            raise UnreadableImageError(f"The file cannot be read ({cause}).") from None

    def require_image(self) -> None:
        """Judges by the first bytes alone."""
        require_image(self.read(HEAD_BYTES))

    def pixels(self, size: int) -> Pixels:
        if is_large := self.size > _LARGE_FILE_BYTES:
            self.require_image()
        with _one_large_file if is_large else nullcontext():
            return pixels_of(self.read(), size)


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.casefold() in _SYSTEM_FILES


def parts_of(name: str) -> Parts:
    """Some Windows tools write backslashes. Nothing leads upwards."""
    return tuple(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", ".."))


def as_text(name: str) -> str:
    """A name in an old encoding is no valid text, and could not be stored or shown."""
    return name if name.isascii() else os.fsencode(name).decode(errors="replace")


def read_in_parallel(readers: Sequence[Callable[[], Pixels]]) -> Iterator[Pixels | UnreadableImageError]:
    """Each reader's pixels, or why it has none, in order. It reads only a little ahead of its consumer."""

    def attempt(reader: Callable[[], Pixels]) -> Pixels | UnreadableImageError:
        try:
            return reader()
        except UnreadableImageError as error:
            return UnreadableImageError(str(error))  # Without the traceback, which holds the file's content.

    threads = min(CORE_COUNT, _MAX_THREADS)
    step = max(1, min(_FILES_PER_TASK, len(readers) // threads))

    def task(start: int) -> list[Pixels | UnreadableImageError]:
        return [attempt(reader) for reader in readers[start : start + step]]

    pool = ThreadPoolExecutor(threads, initializer=_use_every_core)
    ahead: deque[Future[list[Pixels | UnreadableImageError]]] = deque()
    try:
        for start in range(0, len(readers), step):
            ahead.append(pool.submit(task, start))
            if len(ahead) > 2 * threads:
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _use_every_core() -> None:
    if CORES:
        os.sched_setaffinity(0, CORES)
