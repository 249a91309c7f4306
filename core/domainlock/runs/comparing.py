"""From finished runs to what a comparison needs."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from domainlock.analysis.comparison import Group, Spread, Summary, group
from domainlock.analysis.result import Result
from domainlock.data.naming import display_names
from domainlock.runs.catalogue import is_recorded
from domainlock.runs.kinds import LockRun

# They say where and how fast a run went, or are held elsewhere in a summary.
_ASIDE = {"method", "source", "unauthorized", "evaluate_on", "seed", "device", "share_baseline", "preset"}


class Curves(NamedTuple):
    steps: list[int]
    authorized: list[Spread]
    left: list[Spread]


def compare(runs: Sequence[LockRun]) -> list[Group]:
    """Each run must have finished. One whose records are damaged is left out."""
    summaries = [summary for run in runs if (summary := _summary(run, run.created))]
    locations = sorted({location for summary in summaries for location in summary.scores})
    return group(summaries, dict(zip(locations, display_names(locations), strict=True)).__getitem__)


def curves(members: Group, runs: dict[str, LockRun]) -> Curves:
    """Of the network alone. Runs with other domains measure at other steps: only those that all share are kept."""
    by_step: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for summary in members.runs:
        sources, target = len(summary.source), list(summary.scores).index(members.target_location)
        for point in runs[summary.id].points:
            by_step[point.step].append((sum(point.network[:sources]) / sources, point.network[target]))
    steps = sorted(step for step, found in by_step.items() if len(found) == len(members.runs))
    return Curves(steps, *([Spread.of(pair[side] for pair in by_step[step]) for step in steps] for side in (0, 1)))


@lru_cache(maxsize=4096)
def _summary(run: LockRun, created: float) -> Summary | None:
    config, setup, result = run.config, run.setup, run.read(Result)
    if setup is None or result is None:
        return None
    general = config.model_dump(mode="json", exclude=_ASIDE) | setup.plan.model_dump()
    general["weights"] = config.weights and "/".join(Path(config.weights).parts[-2:])
    own = {f"method.{key}": value for key, value in config.method.model_dump().items()}
    return Summary(
        id=run.id,
        method=config.method.name,
        settings={key: str(value) for key, value in (own | general).items()},
        seed=config.seed,
        source=config.source,
        seen=config.seen,
        scores=dict(zip(config.locations, result.domains, strict=True)),
        recorded=is_recorded(run),
    )
