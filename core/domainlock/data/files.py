"""The files under a folder or in a zip, and reading many of them at once."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from domainlock.data.decoding import Pixels, decode, preprocess
from domainlock.errors import DataError, UnreadableImageError

MAX_FILE_BYTES = 1 << 30
# Those that the process may use, on Linux. Read early: loading torch may bind this thread to one of them.
CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
_SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini"}
_FILES_PER_TASK = 8
_MAX_THREADS = 8  # Each may hold a whole photograph.


@dataclass(frozen=True)
class Entry:
    """A file, named by its path below the folder or zip that holds it."""

    parts: tuple[str, ...]
    size: int
    open: Callable[[], IO[bytes]]

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    def read(self) -> bytes:
        if self.size > MAX_FILE_BYTES:
            raise UnreadableImageError(f"The file is larger than {MAX_FILE_BYTES >> 30} GB.")
        try:
            with self.open() as file:
                return file.read(self.size)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            cause = "it needs a password" if "password" in str(error) else error
            raise UnreadableImageError(f"The file cannot be read ({cause}).") from None

    def pixels(self, size: int) -> Pixels:
        return preprocess(decode(self.read()), size)


def holds_files(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip"


def list_files(path: Path) -> list[Entry]:
    """The files of a folder or zip in name order, less hidden and system files."""
    entries = _folder_entries(path) if path.is_dir() else _zip_entries(path)
    return sorted(entries, key=lambda entry: entry.parts)


def file_entry(path: Path, parts: tuple[str, ...]) -> Entry:
    # A name in an old encoding is no valid text, and could not be stored or shown.
    parts = tuple(os.fsencode(part).decode(errors="replace") for part in parts)
    return Entry(parts, path.stat().st_size if path.exists() else 0, lambda: path.open("rb"))


def read_in_parallel(readers: Sequence[Callable[[], Pixels]]) -> Iterator[Pixels | UnreadableImageError]:
    """Each reader's pixels, or why it has none, in order."""

    def attempt(reader: Callable[[], Pixels]) -> Pixels | UnreadableImageError:
        try:
            return reader()
        except UnreadableImageError as error:
            return error

    def task(start: int) -> list[Pixels | UnreadableImageError]:
        return [attempt(reader) for reader in readers[start : start + _FILES_PER_TASK]]

    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS), initializer=_use_every_core)
    try:
        for results in pool.map(task, range(0, len(readers), _FILES_PER_TASK)):
            yield from results
    finally:
        pool.shutdown(cancel_futures=True)


def _use_every_core() -> None:
    if CORES:
        os.sched_setaffinity(0, CORES)


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.casefold() in _SYSTEM_FILES


def _folder_entries(root: Path) -> Iterator[Entry]:
    def refuse(error: OSError) -> None:
        raise DataError(f"Cannot read the folder {error.filename}: {error.strerror}.")

    for name, folders, files in os.walk(root, followlinks=True, onerror=refuse):
        folder = Path(name)
        real = folder.resolve()
        folders[:] = [
            child
            for child in folders
            # A link back to a folder above would never end.
            if not _is_clutter(child) and not real.is_relative_to((folder / child).resolve())
        ]
        above = folder.relative_to(root).parts
        for file in files:
            if not _is_clutter(file):
                yield file_entry(folder / file, (*above, file))


def _zip_entries(path: Path) -> Iterator[Entry]:
    try:
        archive = zipfile.ZipFile(path)
    except (OSError, zipfile.BadZipFile) as error:
        raise DataError(f"Cannot open {path.name} as a zip: {error}.") from None
    for info in archive.infolist():
        # Some Windows tools write backslashes.
        name = info.filename.replace("\\", "/")
        parts = tuple(part for part in name.split("/") if part not in ("", ".", ".."))
        if parts and not name.endswith("/") and not any(map(_is_clutter, parts)):
            yield Entry(parts, info.file_size, partial(archive.open, info))
