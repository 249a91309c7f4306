"""The answer for one image, and writing answers out."""

import csv
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Decision:
    file: str
    decision: Literal["authorized", "unauthorized", "unknown", "unreadable"]
    label: str | None  # None unless authorized.
    p_value: float | None  # None if unreadable.
    reason: str


def to_csv(rows: Iterable[Mapping[str, object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell

    text = io.StringIO()
    writer = csv.writer(text)
    for number, row in enumerate(rows):
        if number == 0:
            writer.writerow(row.keys())
        writer.writerow(map(inert, row.values()))
    return text.getvalue()
