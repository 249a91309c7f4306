"""The answer for one image, and for many."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from domainlock.tabular import TableRows, Tabular


@dataclass(frozen=True)
class Decision:
    file: str
    decision: Literal["authorized", "unauthorized", "unknown", "unreadable"]
    label: str | None  # None unless authorized.
    p_value: float | None  # None if unreadable.
    reason: str
    # Of each class. None unless authorized.
    probabilities: dict[str, float] | None = field(default=None, repr=False, compare=False)

    def line(self) -> str:
        return f"{self.decision:<12}  {self.file}  {self.label or '-'}  {self.reason}"

    def row(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "probabilities"}


class Decisions(Tabular, list[Decision]):
    def rows(self) -> TableRows:
        return [found.row() | {f"P({name})": p for name, p in (found.probabilities or {}).items()} for found in self]

    def table(self) -> TableRows:
        return [found.row() | {"probability": (found.probabilities or {}).get(found.label or "")} for found in self]

    def remarks(self) -> list[str]:
        return [counted(Counter(found.decision for found in self))]


def counted(counts: Counter[Any]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))
