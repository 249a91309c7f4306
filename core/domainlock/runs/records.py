"""What a worker writes into a run folder, for pages and commands to read."""

import time
from typing import Literal

from pydantic import BaseModel, Field

from domainlock.analysis.verdict import Accuracies, Outcome, judge
from domainlock.runs.plan import Plan
from domainlock.storage import Record

State = Literal["starting", "queued", "running", "stopped", "failed", "finished"]


class Status(Record):
    file_name = "status.json"

    state: State
    activity: str = ""
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    seconds_spent: float = 0.0
    cause: str | None = None  # Of a failure.
    pid: int | None = None
    short_of_memory: bool = False
    written: float = Field(default_factory=time.time)

    @property
    def active(self) -> bool:
        return self.state in ("starting", "queued", "running")

    def detail(self) -> str:
        count = f"{self.done:,} of {self.total:,}" if self.total else ""
        return count if self.seconds_left is None else f"{count}, {duration(self.seconds_left)} left"


class Name(Record):
    file_name = "name.json"

    name: str | None = None


class DomainSummary(BaseModel):
    name: str
    authorized: bool
    training: int  # Images that the method trains on.
    calibration: int
    test: int
    skipped: list[tuple[str, str]]  # (file, reason)


class Point(BaseModel):
    """One live measurement. Accuracies are listed in the order of `Setup.domains`."""

    step: int
    baseline: list[float]
    network: list[float]
    losses: dict[str, float]


class Setup(Record):
    """Written once the data is loaded."""

    file_name = "setup.json"

    plan: Plan
    device: str
    classes: list[str]
    domains: list[DomainSummary]
    notes: list[str]
    shared_steps: int  # The lock starts after these.
    fingerprint: str

    def outcome_at(self, point: Point) -> Outcome:
        rows = zip(self.domains, point.baseline, point.network, strict=True)
        return judge([Accuracies(d.name, d.authorized, *pair) for d, *pair in rows], 1 / len(self.classes))


class SampleWeights(Record):
    """The weights that a method gave to the images of its latest batch, largest first."""

    file_name = "sample-weights.json"

    step: int
    weights: list[float]
    images: list[str]  # The first few, as data URLs.
    labels: list[str]
    figures: dict[str, float]


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
