"""A folder of records."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from domainlock.storage import Record

RecordT = TypeVar("RecordT", bound=Record)


@dataclass(frozen=True)
class Folder:
    path: Path

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def read(self, kind: type[RecordT]) -> RecordT | None:
        try:
            return kind.model_validate_json((self.path / kind.file_name).read_bytes())
        except (OSError, ValueError):
            return None

    def write(self, record: Record, *, durable: bool = True) -> None:
        record.save(self.path / record.file_name, durable)
