"""One line of the table."""

from collections.abc import Iterable
from statistics import median
from typing import NamedTuple, Self

from benchmarks.common import Cost

TRIALS = range(3)


class Line(NamedTuple):
    work: str
    ours: float
    plain: float | None = None
    gigabytes: float | None = None
    unit: str = "s"

    @classmethod
    def of(cls, work: str, costs: Iterable[Cost], plain: float | None = None) -> Self:
        seconds, gigabytes, _ = map(median, zip(*costs, strict=True))
        return cls(work, seconds, plain, gigabytes)

    def cells(self) -> list[str]:
        def amount(value: float) -> str:
            return f"{value:,.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"

        plain, ratio = (amount(self.plain), f"{self.plain / self.ours:.1f}×") if self.plain else ("", "")
        return [
            self.work,
            plain,
            amount(self.ours),
            ratio,
            f"{self.gigabytes:.1f}" if (self.gigabytes or 0) >= 0.05 else "",
        ]
