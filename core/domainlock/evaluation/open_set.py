"""Open-set measures. Class C stands for "unknown", and shares run from 0 to 1."""

import math
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict


class OpenSetScore(BaseModel):
    """A measure is None where the labels that it needs are missing."""

    model_config = ConfigDict(frozen=True)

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
        return cls(
            called_unknown=float((answers >= classes).mean()),
            os_star=os_star,
            unk=unk,
            os=float(recalls.mean()) if present.any() else None,
            hos=None if unk is None or os_star is None else 2 * os_star * unk / max(os_star + unk, 1e-12),
        )

    def named(self) -> dict[str, float | None]:
        return {
            "HOS": self.hos,
            "OS": self.os,
            "OS*": self.os_star,
            "UNK": self.unk,
            "Called unknown": self.called_unknown,
        }


def confusion(answers: NDArray[np.int64], labels: NDArray[np.int64], classes: int) -> NDArray[np.int64]:
    """Counts by true class (rows) and answer (columns), of the images whose label is not negative."""
    scored = labels >= 0
    cells = labels[scored] * (classes + 1) + answers[scored].clip(max=classes)
    return np.bincount(cells, minlength=(classes + 1) ** 2).reshape(classes + 1, -1)


def excess_error_bound(pseudo_labels: float, vc_dimension: float, delta: float) -> float:
    """Result 1 of Kundu et al.: 4·√((2d·log(2(m + 1)) + 2·log(8/δ)) / m). Above 1 it says nothing."""
    capacity = 2 * vc_dimension * math.log(2 * (pseudo_labels + 1)) + 2 * math.log(8 / delta)
    return 4 * math.sqrt(capacity / pseudo_labels)
