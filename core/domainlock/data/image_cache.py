"""Images decoded once, into a file that is mapped and not loaded. Only new or changed files are decoded again,
and those whose cached pixels are damaged.

A cache file holds n images, then n stamps of their files, then n digests of their pixels.
"""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from domainlock.data.decoding import Pixels
from domainlock.data.entry import Entry, read_in_parallel
from domainlock.data.stack import Stack
from domainlock.errors import DataError, UnreadableImageError
from domainlock.progress import Progress
from domainlock.storage import atomic_file, cache_folder, trim_caches

_CACHE_VERSION = 1  # Raise it when decoding changes.
_KEY_BYTES = 8


class Decoded(NamedTuple):
    images: Stack  # Of the readable files, in the order asked for.
    digests: NDArray[np.uint64]
    problems: dict[Entry, str]


class _Cached(NamedTuple):
    images: Stack
    rows: dict[int, int]  # By stamp.
    digests: NDArray[np.uint64]

    def undamaged(self, stamps: Iterable[int]) -> Iterator[tuple[int, Pixels]]:
        found = sorted((self.rows[stamp], stamp) for stamp in stamps if stamp in self.rows)
        images = chain.from_iterable(self.images.select([row for row, _ in found]).chunks())
        for (row, stamp), pixels in zip(found, images, strict=True):
            if digest_of(pixels.data) == self.digests[row]:
                yield stamp, pixels


def digest_of(content: bytes | memoryview) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:_KEY_BYTES], "little")


def decoded(
    container: Path, location: str, wanted: Sequence[Entry], others: Collection[Entry], size: int, progress: Progress
) -> Decoded:
    """`others` are the domain's remaining files: what is cached of them is kept."""
    file = cache_folder() / "images" / f"{_key(container)}-{_key(location)}-{size}-{_CACHE_VERSION}.pixels"
    stamps, problems = {entry: _stamp(entry) for entry in wanted}, {}
    with FileLock(file.with_suffix(".lock")):
        cached = _open(file, size)
        whole = {stamp for stamp, _ in cached.undamaged(stamps.values())}
        missing = [entry for entry in wanted if stamps[entry] not in whole]
        _require_room(file.parent, len(missing), size)

        def fresh() -> Iterator[tuple[int, Pixels]]:
            results = read_in_parallel([partial(entry.pixels, size) for entry in missing])
            for done, (entry, result) in enumerate(zip(missing, results, strict=True), 1):
                if isinstance(result, UnreadableImageError):
                    problems[entry] = str(result)
                else:
                    yield stamps[entry], result
                progress(done, len(missing))

        if first := next(rest := fresh(), None):
            _write(file, chain(cached.undamaged({*stamps.values(), *map(_stamp, others)}), [first], rest))
            cached = _open(file, size)
    rows = np.array([cached.rows[stamps[entry]] for entry in wanted if entry not in problems], np.int64)
    return Decoded(cached.images.select(rows), cached.digests[rows], problems)


def forget_images(container: Path) -> None:
    for file in (cache_folder() / "images").glob(f"{_key(container)}-*.pixels"):
        file.unlink(missing_ok=True)


def _key(location: str | Path) -> str:
    return f"{digest_of(os.fsencode(location)):016x}"


def _stamp(entry: Entry) -> int:
    return digest_of(os.fsencode(entry.stamp))


def _open(path: Path, size: int) -> _Cached:
    count, spare = divmod(path.stat().st_size if path.exists() else 0, 3 * size * size + 2 * _KEY_BYTES)
    if spare or not count:
        return _Cached(Stack([np.empty((0, size, size, 3), np.uint8)]), {}, np.empty(0, np.uint64))
    path.touch()
    with path.open("rb") as file:
        file.seek(count * 3 * size * size)
        stamps, digests = np.frombuffer(file.read(), np.uint64).reshape(2, count)
        rows = {stamp: row for row, stamp in enumerate(stamps.tolist())}
        return _Cached(Stack.mapped(file, (count, size, size, 3), np.uint8), rows, digests)


def _write(path: Path, images: Iterator[tuple[int, Pixels]]) -> None:
    keys = []
    with atomic_file(path) as file:
        for stamp, pixels in images:
            file.write(pixels.data)
            keys.append((stamp, digest_of(pixels.data)))
        file.write(np.array(keys, np.uint64).T.tobytes())


def _require_room(folder: Path, count: int, size: int) -> None:
    if count:
        trim_caches()
    if (needed := count * size * size * 3) > (free := shutil.disk_usage(folder).free):
        raise DataError(
            f"{count:,} images at {size} px need {needed / 1e9:.1f} GB in {folder}, and {free / 1e9:.1f} GB is free. "
            "Free some space, or use a smaller image_size."
        )
