"""From measured cells to the figures of a table, in percent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from benchmarks.tables.grid import SETS, pair_cells
from benchmarks.tables.store import Measured
from domainlock.evaluation.measures import DomainScore

NOT_RUN = "not run"


class Task(NamedTuple):
    data_set: str
    sources: tuple[str, ...]
    target: str

    def __str__(self) -> str:
        return f"{' + '.join(self.sources)} → {self.target}"


class Trial(NamedTuple):
    """One run, looked at for one target."""

    measured: Measured
    seed: int
    target: DomainScore

    def on_source(self, column: str) -> float:
        return fmean(getattr(score, column) for score in self.measured.domains if score.authorized)

    def drop(self, column: str) -> float:
        return self.on_source("baseline") - self.on_source(column)

    def unseen(self, column: str) -> float | None:
        values = [getattr(score, column) for score in self.measured.domains if not (score.authorized or score.seen)]
        return fmean(values) if values else None


Figure = Callable[[Trial], float | None]


@dataclass(frozen=True)
class Results:
    cells: dict[str, Measured]

    def domains(self, data_set: str) -> list[str]:
        tested = {score.name for measured in self.cells.values() for score in measured.domains}
        return [name for name in SETS[data_set].domains if name in tested]

    def pairs(self, data_set: str) -> list[Task]:
        domains = self.domains(data_set)
        return [Task(data_set, (source,), target) for source in domains for target in domains if target != source]

    def threes(self, data_set: str) -> list[Task]:
        domains = self.domains(data_set) if SETS[data_set].three_against_one else []
        tasks = [Task(data_set, tuple(name for name in domains if name != target), target) for target in domains]
        return [task for task in tasks if len(task.sources) == 3]

    def trials(self, method: str, task: Task) -> list[Trial]:
        cells = pair_cells(task.data_set, method, task.sources, task.target)
        found = [(self.cells[cell.key], cell.seed) for cell in cells if cell.key in self.cells]
        return [Trial(run, seed, score) for run, seed in found for score in run.domains if score.name == task.target]


def mean(groups: Sequence[Sequence[Trial]], figure: Figure, spread: bool = False) -> str:
    """Over the groups, one for each task, and over the seeds that all of them have. The spread is the seeds' range."""
    seeds = set.intersection(*({trial.seed for trial in group} for group in groups)) if groups else set()
    values = [[figure(trial) for group in groups for trial in group if trial.seed == seed] for seed in seeds]
    means = [100 * fmean(known) for row in values if (known := [value for value in row if value is not None])]
    if not means:
        return "" if seeds else NOT_RUN
    return f"{fmean(means):z.1f}" + (f" ({min(means):z.1f} to {max(means):z.1f})" if spread and len(means) > 1 else "")


def both(groups: Sequence[Sequence[Trial]], figure: Callable[[Trial, str], float | None]) -> str:
    """Network alone / with guard."""
    alone, guarded = mean(groups, lambda t: figure(t, "network")), mean(groups, lambda t: figure(t, "with_guard"))
    return alone if alone in (NOT_RUN, "") else f"{alone} / {guarded}"


def left(trial: Trial, column: str) -> float:
    return getattr(trial.target, column)
