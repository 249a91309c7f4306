"""Where DomainLock keeps things, and how it writes them without leaving half a file."""

import hashlib
import os
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, ClassVar

import platformdirs
from pydantic import BaseModel

CACHE_BYTES = 20 * 10**9
_DERIVED = ("images", "features", "archives", "baselines")  # Caches that can be made again without a download.
_SECONDS_IN_USE = 24 * 3600
CHECKSUM_BYTES = 4
_BLOCK_BYTES = 1 << 22


class Record(BaseModel):
    """Something that a run keeps as a JSON file of its own."""

    file_name: ClassVar[str]

    def save(self, path: Path, durable: bool = True) -> None:
        write_atomically(path, self.model_dump_json().encode(), durable=durable)


def _home(default: Path) -> Path:
    chosen = os.environ.get("DOMAINLOCK_HOME")
    return Path(chosen).expanduser().resolve() if chosen else default


def runs_folder() -> Path:
    return _home(platformdirs.user_data_path("domainlock")) / "runs"


def uploads_folder() -> Path:
    return runs_folder().with_name("uploads")


def app_folder() -> Path:
    """The app's files: inside the package when installed from a wheel, and at the top of the checkout otherwise."""
    package = Path(__file__).parent
    return package / "_app" if (package / "_app").exists() else package.parents[1]


@cache
def code_digest() -> str:
    """Changes with the library's code, and so with any method or default. Stored work is reused only under the same."""
    digest, package = hashlib.sha256(), Path(__file__).parent
    for file in sorted(package.rglob("*.py")):
        if file.relative_to(package).parts[0] not in ("_app", "command"):
            digest.update(file.read_text("utf-8").encode())
    return digest.hexdigest()


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def cache_folder() -> Path:
    return _home(platformdirs.user_cache_path("domainlock")) / "cache"


@contextmanager
def atomic_file(path: Path, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """Readers see the old file or the new one. If `durable`, that holds across a power cut too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    with atomic_file(path, durable=durable) as file:
        file.write(content)


def put_in_place(draft: Path, folder: Path) -> None:
    """A folder appears whole. What was there moves beside the draft, whose scratch folder takes it away."""
    if folder.exists():
        folder.rename(draft.with_name("old"))
    draft.rename(folder)


def write_with_checksum(path: Path, parts: Iterable[bytes]) -> None:
    """For a cache. The checksum follows the content."""
    checksum = 0
    with atomic_file(path) as file:
        for part in parts:
            file.write(part)
            checksum = zlib.crc32(part, checksum)
        file.write(checksum.to_bytes(CHECKSUM_BYTES))


def is_whole(path: Path) -> bool:
    """Whether the file is there, and as `write_with_checksum` left it."""
    try:
        with path.open("rb") as file:
            checksum, left = 0, os.fstat(file.fileno()).st_size - CHECKSUM_BYTES
            while left > 0 and (block := file.read(min(left, _BLOCK_BYTES))):
                checksum, left = zlib.crc32(block, checksum), left - len(block)
            return file.read() == checksum.to_bytes(CHECKSUM_BYTES)
    except FileNotFoundError:
        return False


def remove_drafts(folder: Path) -> None:
    """What a killed writer left behind."""
    for draft in folder.glob(".*.draft"):
        draft.unlink(missing_ok=True)


def trim_caches() -> None:
    """Past CACHE_BYTES, the files longest unused go, but none that was used within a day. Users touch their files."""
    files = []
    for path in (path for name in _DERIVED for path in (cache_folder() / name).glob("*")):
        with suppress(OSError):  # Another process's draft may be gone by now.
            files.append((path.stat(), path))
    excess = sum(facts.st_size for facts, _ in files) - CACHE_BYTES
    for facts, path in sorted(files, key=lambda file: file[0].st_mtime):
        if (excess > 0 or path.suffix == ".draft") and time.time() - facts.st_mtime > _SECONDS_IN_USE:
            path.unlink(missing_ok=True)
            excess -= facts.st_size


@dataclass(frozen=True)
class Folder:
    path: Path

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def read[RecordT: Record](self, kind: type[RecordT]) -> RecordT | None:
        try:
            return kind.model_validate_json((self.path / kind.file_name).read_bytes())
        except OSError, ValueError:
            return None

    def write(self, record: Record, *, durable: bool = True) -> None:
        record.save(self.path / record.file_name, durable)
