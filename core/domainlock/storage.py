"""Where DomainLock keeps things, and how it writes them without leaving half a file."""

import os
import uuid
from pathlib import Path
from typing import ClassVar

import platformdirs
from pydantic import BaseModel


class Record(BaseModel):
    """Something that a run keeps as a JSON file of its own."""

    file_name: ClassVar[str]


def _home(default: Path) -> Path:
    chosen = os.environ.get("DOMAINLOCK_HOME")
    return Path(chosen).expanduser().resolve() if chosen else default


def runs_folder() -> Path:
    return _home(platformdirs.user_data_path("domainlock")) / "runs"


def cache_folder() -> Path:
    return _home(platformdirs.user_cache_path("domainlock")) / "cache"


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Readers see the old file or the new one. If `durable`, that holds across a power cut too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """What a killed writer left behind."""
    for draft in folder.glob(".*.draft"):
        draft.unlink(missing_ok=True)
