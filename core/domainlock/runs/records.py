"""What a worker writes into a run folder, for pages and commands to read."""

import time
from typing import Literal, Self

import psutil
from pydantic import BaseModel, Field, model_validator

from domainlock.analysis.drops import Drops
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
    notes: list[str] = Field(default_factory=list)  # What happened on the way, such as a checkpoint found damaged.
    written: float = Field(default_factory=time.time)

    @property
    def active(self) -> bool:
        return self.state in ("starting", "queued", "running")

    def writer_lives(self) -> bool:
        """A process that began later has only inherited its number."""
        try:
            return self.pid is not None and psutil.Process(self.pid).create_time() <= self.written + 1
        except psutil.Error:
            return False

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
    labelled: bool = True
    fingerprint: str | None = None


class Point(BaseModel):
    """One live measurement. Accuracies are listed in the order of `Setup.domains`.

    For a domain without labels, the network's figure is its agreement with the baseline, which has none itself.
    """

    step: int
    baseline: list[float | None]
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

    def drops_at(self, point: Point) -> Drops:
        rows = zip(self.domains, point.baseline, point.network, strict=True)
        return Drops.of((domain.authorized, baseline, ours) for domain, baseline, ours in rows if domain.labelled)

    @model_validator(mode="after")
    def _from_format_2(self) -> Self:
        """There, only a note says that a domain has no labels."""
        for domain in self.domains:
            domain.labelled &= not any(note.startswith(f"{domain.name}: no folder is named") for note in self.notes)
        return self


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
