"""Open-set measures, and the records that hold them. Class C stands for "unknown", and shares run from 0 to 1."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from domainlock.evaluation.records import Plan
from domainlock.storage import Record
from domainlock.tabular import Tabular


class OpenSetScore(BaseModel, frozen=True):
    """A measure is None where the labels that it needs are missing."""

    called_unknown: float
    os_star: float | None  # Mean accuracy of the known classes.
    unk: float | None  # Recall of unknown images.
    os: float | None  # Mean over the known classes and "unknown".
    hos: float | None  # Harmonic mean of OS* and UNK.

    @classmethod
    def of(cls, answers: NDArray[np.int64], labels: NDArray[np.int64], classes: int) -> Self:
        counts = confusion(answers, labels, classes)
        present = counts.sum(1) > 0
        recalls = counts.diagonal()[present] / counts.sum(1)[present]
        unk = float(recalls[-1]) if present[-1] else None
        os_star = float(recalls[: present[:-1].sum()].mean()) if present[:-1].any() else None
        os = float(recalls.mean()) if present.any() else None
        hos = None if unk is None or os_star is None else 2 * os_star * unk / max(os_star + unk, 1e-12)
        return cls(called_unknown=float((answers >= classes).mean()), os_star=os_star, unk=unk, os=os, hos=hos)

    def named(self) -> dict[str, float | None]:
        measures = {"HOS": self.hos, "OS": self.os, "OS*": self.os_star, "UNK": self.unk}
        return measures | {"Called unknown": self.called_unknown}


def confusion(answers: NDArray[np.int64], labels: NDArray[np.int64], classes: int) -> NDArray[np.int64]:
    """Counts by true class (rows) and answer (columns), of the images whose label is not negative."""
    scored = labels >= 0
    cells = labels[scored] * (classes + 1) + answers[scored].clip(max=classes)
    return np.bincount(cells, minlength=(classes + 1) ** 2).reshape(classes + 1, -1)


def excess_error_bound(pseudo_labels: float, vc_dimension: float, delta: float) -> float:
    """Result 1 of Kundu et al.: 4·√((2d·log(2(m + 1)) + 2·log(8/δ)) / m). Above 1 it says nothing."""
    capacity = 2 * vc_dimension * math.log(2 * (pseudo_labels + 1)) + 2 * math.log(8 / delta)
    return 4 * math.sqrt(capacity / pseudo_labels)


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
    source: str = ""  # What the vendor trained on. Formats before 5 do not say.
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
    doubts: list[str] = []  # noqa: RUF012 (What the method could not tell.)

    def remarks(self) -> list[str]:
        return list(self.doubts)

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
