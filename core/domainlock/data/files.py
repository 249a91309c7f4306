"""The files under a folder or in an archive."""

import os
import stat
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, NoReturn

from domainlock.data.archives import archive_entries, is_archive
from domainlock.data.entry import Entry, Parts, as_text, is_clutter
from domainlock.data.limits import MAX_FILES, require_few_files
from domainlock.errors import DataError


def holds_files(path: Path) -> bool:
    return path.is_dir() or is_archive(path.name)


def list_files(path: Path) -> list[Entry]:
    """In name order, less hidden and system files."""
    if not path.is_dir():
        return archive_entries(path)
    try:
        entries = list(islice(_folder_entries(str(path), (), (path.resolve(),)), MAX_FILES + 1))
    except OSError as error:
        raise DataError(f"Cannot read the folder {path}: {error.strerror}.") from None
    require_few_files(len(entries), str(path))
    return sorted(entries, key=lambda entry: entry.parts)


def file_entry(path: str | Path, parts: Parts) -> Entry:
    try:
        facts = os.stat(path)  # noqa: PTH116 (Path objects double the time that a large folder takes.)
        if not stat.S_ISREG(facts.st_mode):  # Reading a pipe would wait for ever.
            raise OSError(0, "it is no ordinary file")
    except OSError as error:
        return Entry(parts, 0, "", partial(_fail, error))
    stamp = f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns} {path}"
    return Entry(parts, facts.st_size, stamp, partial(_open, path))


def _open(path: str | Path) -> IO[bytes]:
    return open(path, "rb")  # noqa: PTH123


def _fail(error: OSError) -> NoReturn:
    raise error


def _folder_entries(folder: str, above: Parts, visiting: tuple[Path, ...]) -> Iterator[Entry]:
    for child in list(os.scandir(folder)):
        if is_clutter(child.name):
            continue
        parts = (*above, as_text(child.name))
        try:
            if not child.is_dir():
                yield file_entry(child.path, parts)
                continue
            real = Path(child.path).resolve()
            # A link back to a folder above would never end.
            if not any(outer.is_relative_to(real) for outer in visiting):
                yield from _folder_entries(child.path, parts, (*visiting, real))
        except OSError as error:
            yield Entry(parts, 0, "", partial(_fail, error))
