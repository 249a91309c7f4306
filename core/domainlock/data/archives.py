"""The files in a zip or a tar. Nothing is unpacked under its own name."""

import gzip
import hashlib
import io
import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import IO

from domainlock.data.entry import Entry, as_text, is_clutter, parts_of
from domainlock.data.limits import require_few_files, require_sane_size
from domainlock.errors import DataError
from domainlock.storage import cache_folder, is_whole, write_with_checksum

ENDINGS = (".zip", ".tar.gz", ".tgz", ".tar")
_UTF_8_FLAG = 0x800
_ZIP64_END = b"PK\x06\x06"  # The record that counts the members of a large zip, 32 bytes further on.
_END_BYTES = 98  # It and the two records after it.
_BLOCK_BYTES = 1 << 22


def is_archive(name: str) -> bool:
    return name.lower().endswith(ENDINGS)


def without_ending(name: str) -> str:
    return next((name[: -len(ending)] for ending in ENDINGS if name.lower().endswith(ending)), name)


def archive_entries(path: Path) -> list[Entry]:
    facts = path.stat()
    stamp = f"{path} {facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"
    if path.name.lower().endswith("gz"):
        path = _inflated(path, stamp)
    return list(_entries(path, stamp))


def zip_entries(source: Path | bytes, name: str) -> list[Entry]:
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
        packed = file.seek(0, os.SEEK_END)
        file.seek(max(0, packed - _END_BYTES))
        require_few_files(int.from_bytes(file.read().partition(_ZIP64_END)[2][28:36], "little"), name)
    try:
        archive = zipfile.ZipFile(source if isinstance(source, Path) else io.BytesIO(source))
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise DataError(f"Cannot open {name} as a zip: {error}. It may be cut short.") from None
    members = archive.infolist()
    require_few_files(len(members), name)
    require_sane_size(sum(member.file_size for member in members), packed, name)
    return _sorted_files(
        Entry(parts_of(text), info.file_size, f"{info.CRC} {info.file_size} {text}", partial(_open, archive, info))
        for info in members
        if not (text := _member_name(info)).endswith(("/", "\\"))
    )


@lru_cache(maxsize=8)
def _entries(path: Path, stamp: str) -> list[Entry]:
    if path.suffix.lower() == ".zip":
        return zip_entries(path, path.name)
    try:
        return _sorted_files(_tar_entries(path, stamp))
    except tarfile.TarError as error:
        raise DataError(f"Cannot open {path.name} as a tar: {error}. It may be cut short.") from None


def _sorted_files(entries: Iterable[Entry]) -> list[Entry]:
    kept = (entry for entry in entries if entry.parts and not any(map(is_clutter, entry.parts)))
    return sorted(kept, key=lambda entry: entry.parts)


def _member_name(info: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 and does not say so. Python then reads it as Windows' old code page."""
    if not info.flag_bits & _UTF_8_FLAG:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename


def _open(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    # Python inflates the other methods with no bound on memory.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) and not info.flag_bits & 1:
        raise OSError(0, "the zip uses a rare compression; unpack it, or zip it again with Deflate")
    return archive.open(info)


def _tar_entries(path: Path, stamp: str) -> Iterator[Entry]:
    def open_at(offset: int) -> IO[bytes]:
        file = path.open("rb")
        file.seek(offset)
        return file

    with tarfile.open(path, "r:") as archive:
        for count, info in enumerate(archive, 1):
            require_few_files(count, path.name)
            if info.isfile():
                start = info.offset_data
                yield Entry(parts_of(as_text(info.name)), info.size, f"{start} {stamp}", partial(open_at, start))


@cache
def _was_whole(file: Path, inode: int) -> bool:
    """A domain is listed many times, and its tar is read through only once in a process."""
    return is_whole(file)


def _inflated(path: Path, stamp: str) -> Path:
    """A plain tar, in which any member can be read without those before it."""
    plain = cache_folder() / "archives" / f"{hashlib.sha256(os.fsencode(stamp)).hexdigest()[:32]}.tar"

    def blocks() -> Iterator[bytes]:
        with gzip.open(path) as packed:
            while block := packed.read(_BLOCK_BYTES):
                require_sane_size(packed.tell(), path.stat().st_size, path.name)
                yield block

    if not (plain.exists() and _was_whole(plain, plain.stat().st_ino)):
        try:
            write_with_checksum(plain, blocks())
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise DataError(f"Cannot open {path.name}: {error}. It may be cut short.") from None
        _was_whole.cache_clear()
    plain.touch()
    return plain
