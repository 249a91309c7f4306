"""Where DomainLock keeps things, and how it writes them without leaving half a file."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, ClassVar

import platformdirs
from pydantic import BaseModel

CACHE_BYTES = 20 * 10**9
_DERIVED = ("images", "features", "archives", "baselines")  # Caches that can be made again without a download.
_SECONDS_IN_USE = 24 * 3600


class Record(BaseModel):
    """Something that a run keeps as a JSON file of its own."""

    file_name: ClassVar[str]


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
