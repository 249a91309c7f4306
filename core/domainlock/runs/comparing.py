"""From finished runs to what a comparison needs."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from domainlock.data.naming import display_names
from domainlock.evaluation.comparison import Group, Summary, group
from domainlock.evaluation.result import Result
from domainlock.runs.catalogue import is_recorded
from domainlock.runs.lock_run import LockRun

# They say where and how fast a run went, or are held elsewhere in a summary.
_ASIDE = {"method", "source", "unauthorized", "evaluate_on", "seed", "device", "share_baseline", "preset"}


def compare(runs: Sequence[LockRun]) -> list[Group]:
    """Each run must have finished. One whose records are damaged is left out."""
    summaries = [summary for run in runs if (summary := _summary(run, run.created))]
    locations = sorted({location for summary in summaries for location in summary.scores})
    return group(summaries, display_names(locations).__getitem__)


@lru_cache(maxsize=4096)
def _summary(run: LockRun, created: float) -> Summary | None:
    config, setup, result = run.config, run.setup, run.read(Result)
    if setup is None or result is None:
        return None
    general = config.model_dump(mode="json", exclude=_ASIDE) | setup.plan.model_dump()
    general["weights"] = config.weights and "/".join(Path(config.weights).parts[-2:])
    own = {f"method.{key}": value for key, value in config.method.model_dump().items()}
    own["method.code"] = "+".join(notes["digest"][:6] for notes in run.header["plugins"].values()) or "built in"
    settings, method = {key: str(value) for key, value in (own | general).items()}, config.method.name
    measured = dict(zip(config.locations, result.domains, strict=True)), is_recorded(run), lambda: run.points
    return Summary(run.id, method, settings, config.seed, config.source, config.seen, *measured)
