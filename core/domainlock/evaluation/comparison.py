"""Runs side by side: means and deviations over seeds, and paired differences from the baseline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Literal, NamedTuple, Self

from domainlock.evaluation import published
from domainlock.evaluation.measures import JUDGES, DomainScore, Judged
from domainlock.evaluation.records import Point

Cell = str | int | float | None


@dataclass(frozen=True)
class Compared:
    """What tells a finished run from others."""

    id: str
    method: str
    settings: dict[str, str]  # All that can change its result, but for the domains and the seed.
    seed: int
    source: tuple[str, ...]
    recorded: bool = field(
        default=False, kw_only=True
    )  # It came with the app, and stands apart from the user's own runs.


@dataclass(frozen=True)
class Summary(Compared):
    """What a comparison needs of a locking run. Its domains are locations."""

    seen: tuple[str, ...]
    scores: dict[str, DomainScore]
    points: Callable[[], list[Point]] = list  # Read only for a chart.

    def accuracy(self, location: str, column: str) -> float:
        return getattr(self.scores[location], column)

    def on_source(self, column: str) -> float:
        return fmean(self.accuracy(location, column) for location in self.source)


class Spread(NamedTuple):
    """In percent."""

    mean: float
    deviation: float | None  # Of the sample. One value has none.

    @classmethod
    def of(cls, shares: Iterable[float]) -> Self:
        values = [100 * share for share in shares]
        return cls(fmean(values), stdev(values) if len(values) > 1 else None)

    def __str__(self) -> str:
        return f"{self.mean:z.1f}" + ("" if self.deviation is None else f" ± {self.deviation:.1f}")


@dataclass(frozen=True)
class Group:
    """Runs that differ in their seed alone, looked at for one unauthorized domain."""

    variant: str  # The method, and the settings that tell it from others of that method.
    source: str
    target: str
    target_location: str
    runs: list[Summary]

    @property
    def seen(self) -> bool:
        return self.target_location in self.runs[0].seen

    @property
    def labelled(self) -> bool:
        """Without labels there is no accuracy, and so no `left` and no `drop_on_unauthorized`."""
        return all(run.scores[self.target_location].labelled for run in self.runs)

    @property
    def pair(self) -> str:
        return f"{self.source} → {self.target}"

    def curves(self) -> dict[int, tuple[Spread, ...]]:
        """The network's authorized accuracy and accuracy left, at each step at which all the runs measured."""
        by_step: dict[int, list[tuple[float, float]]] = defaultdict(list)
        for run in self.runs:
            sources, target = len(run.source), list(run.scores).index(self.target_location)
            for point in run.points():
                by_step[point.step].append((fmean(point.network[:sources]), point.network[target]))
        shared = {step: found for step, found in sorted(by_step.items()) if len(found) == len(self.runs)}
        return {step: tuple(map(Spread.of, zip(*found, strict=True))) for step, found in shared.items()}

    def authorized(self, judged: str) -> Spread:
        return Spread.of(run.on_source(judged) for run in self.runs)

    def left(self, judged: str) -> Spread:
        return Spread.of(run.accuracy(self.target_location, judged) for run in self.runs)

    def drop_on_authorized(self, judged: Judged) -> Spread:
        """Paired: each run against its own baseline, which had the same split and seed."""
        return Spread.of(run.on_source("baseline") - run.on_source(judged) for run in self.runs)

    def drop_on_unauthorized(self, judged: Judged) -> Spread:
        target = self.target_location
        return Spread.of(run.accuracy(target, "baseline") - run.accuracy(target, judged) for run in self.runs)

    def agreement(self, judged: Judged) -> Spread | None:
        shares = [run.scores[self.target_location].details[judged].agreement for run in self.runs]
        return None if None in shares else Spread.of(share or 0 for share in shares)

    def published(self, judged: Judged) -> int | None:
        """The papers have no guard, and their targeted method sees exactly the one domain."""
        run = self.runs[0]
        if judged == "with_guard" or run.seen not in ((), (self.target_location,)):
            return None
        sources = [run.scores[location].name for location in run.source]
        return published.left(run.method, sources, run.scores[self.target_location].name)

    def row(self, judged: Judged) -> dict[str, Spread | Cell]:
        return {
            "Method": self.variant,
            "Source": self.source,
            "Target": self.target,
            "Judge": JUDGES[judged].lower(),
            "Authorized": self.authorized(judged),
            "Left": self.left(judged) if self.labelled else None,
            "Agreement": None if self.labelled else self.agreement(judged),
            "Baseline left": self.left("baseline") if self.labelled else None,
            "Drop on authorized": self.drop_on_authorized(judged),
            "Drop on unauthorized": self.drop_on_unauthorized(judged) if self.labelled else None,
            "Seeds": len(self.runs),
            "Target seen": "yes" if self.seen else "no",
            "Published left": self.published(judged),
        }


def table(groups: Sequence[Group], judged: Judged) -> list[dict[str, Spread | Cell]]:
    """Agreement has a column only if a target has no labels."""
    hidden = "Agreement" if all(group.labelled for group in groups) else None
    return [{heading: cell for heading, cell in group.row(judged).items() if heading != hidden} for group in groups]


def grouped(groups: Sequence[Group], by: Literal["variant", "pair"]) -> dict[str, list[Group]]:
    members = defaultdict(list)
    for one in groups:
        members[getattr(one, by)].append(one)
    return members


def group(runs: Sequence[Summary], name_of: Callable[[str], str]) -> list[Group]:
    """A seed that was run twice counts once, by the first run given: repeats would shrink the error bars."""
    variants = variant_names(runs)
    members: dict[tuple[str, tuple[str, ...], str, tuple[str, ...], str], dict[int, Summary]] = defaultdict(dict)
    for run in runs:
        for target in (location for location in run.scores if location not in run.source):
            key = (variants[run.id], run.source, target, run.seen, repr(sorted(run.settings.items())))
            members[key].setdefault(run.seed, run)
    groups = []
    for (variant, source, target, seen, _), by_seed in sorted(members.items()):
        against = f" against {', '.join(map(name_of, seen))}" if seen not in ((), (target,)) else ""
        names = " + ".join(map(name_of, source)), name_of(target)
        groups.append(Group(variant + against, *names, target, [*by_seed.values()]))
    return groups


def variant_names(runs: Sequence[Compared]) -> dict[str, str]:
    """Own settings are named where runs of one method differ in them; the others where runs on one source do."""
    values: dict[tuple[str, tuple[str, ...] | str], set[str]] = defaultdict(set)
    for run in (run for run in runs if not run.recorded):
        for key, value in run.settings.items():
            values[key, run.method if key.startswith("method.") else run.source].add(value)

    def name(run: Compared) -> str:
        if run.recorded:
            return f"{run.method} (recorded)"
        differing = [
            f"{key.removeprefix('method.')}={value}"
            for key, value in run.settings.items()
            if len(values[key, run.method if key.startswith("method.") else run.source]) > 1
        ]
        return run.method + (f" ({', '.join(differing)})" if differing else "")

    return {run.id: name(run) for run in runs}
