"""The two drops: what a lock costs on its authorized domains, and what it takes away on the others."""

from collections.abc import Iterable
from statistics import fmean
from typing import Self

from pydantic import BaseModel, ConfigDict


class Drops(BaseModel):
    """Means over the domains that have labels, as shares from 0 to 1."""

    model_config = ConfigDict(frozen=True)

    authorized_accuracy: float
    drop_on_authorized: float
    accuracy_left: float | None
    drop_on_unauthorized: float | None

    @classmethod
    def of(cls, domains: Iterable[tuple[bool, float | None, float | None]]) -> Self:
        """From whether each domain is authorized, the baseline's accuracy there, and ours."""
        measured = [
            (role, baseline, ours) for role, baseline, ours in domains if baseline is not None and ours is not None
        ]
        inside, outside = ([row[1:] for row in measured if row[0] == authorized] for authorized in (True, False))
        return cls(
            authorized_accuracy=fmean(ours for _, ours in inside),
            drop_on_authorized=fmean(drop(*pair) for pair in inside),
            accuracy_left=fmean(ours for _, ours in outside) if outside else None,
            drop_on_unauthorized=fmean(drop(*pair) for pair in outside) if outside else None,
        )


def drop(baseline: float, ours: float) -> float:
    """Rounded, so that a drop of exactly five points is not taken for more."""
    return round(baseline - ours, 12)
