"""What a vendor's or a client's pipeline reports."""

from typing import Any

from pydantic import BaseModel

from domainlock.evaluation.open_set import OpenSetScore
from domainlock.evaluation.records import Plan
from domainlock.storage import Record
from domainlock.tabular import Tabular


class Inheritability(BaseModel):
    """How far a vendor's knowledge carries to a target. It needs no labels."""

    model: float  # The mean of w on the target over its mean on the source.
    histogram: list[int]  # Of w on the target, in equal bins from 0 to 1.


class OpenSetSetup(Record):
    file_name = "setup.json"

    about: str
    device: str
    classes: list[str]
    steps: int
    notes: list[str]
    skipped: list[tuple[str, str, str]]  # (domain, file, reason)
    fingerprint: str
    plan: Plan | None = None  # A vendor's only.
    # A client's only:
    inheritability: Inheritability | None = None
    before: OpenSetScore | None = None
    pseudo_labels: int = 0


class OpenSetPoint(BaseModel):
    step: int
    score: OpenSetScore
    losses: dict[str, float]


class OpenSetResult(Record, Tabular):
    """A vendor is scored on held-out source images, and a client on the images that it adapted to."""

    file_name = "result.json"

    before: OpenSetScore | None
    after: OpenSetScore
    images: int
    confusion: list[list[int]]  # True classes by answers, with "unknown" last.
    refusal_rate: float
    rate_warning: str | None

    def rows(self) -> list[dict[str, Any]]:
        stages = {"Before": self.before, "After": self.after} if self.before else {"Held out": self.after}
        return [{"Model": stage} | score.named() for stage, score in stages.items()]

    def table(self) -> list[dict[str, str]]:
        return [
            {name: cell if isinstance(cell, str) else f"{cell:.1%}" for name, cell in row.items() if cell is not None}
            for row in self.rows()
        ]


class CalledUnknown(Record):
    """A sample of the images that the adapted model calls unknown."""

    file_name = "called-unknown.json"

    images: list[str]  # Data URLs.
    labels: list[str | None]
