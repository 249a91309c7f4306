"""From finished runs to what a comparison needs."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from domainlock.data.naming import display_names
from domainlock.evaluation.client_comparison import ClientSummary, client_table
from domainlock.evaluation.comparison import Group, Summary, group
from domainlock.evaluation.open_set import OpenSetResult
from domainlock.evaluation.result import Result
from domainlock.runs.catalogue import is_recorded
from domainlock.runs.lock_run import LockRun
from domainlock.runs.open_set_runs import ClientRun
from domainlock.tabular import TableRows

# They say where and how fast a run went, or are held elsewhere in a summary.
_ASIDE = {"method", "source", "unauthorized", "evaluate_on", "seed", "device", "share_baseline", "preset"}
_ASIDE_OF_CLIENTS = _ASIDE | {"vendor", "target"}


def compare(runs: Sequence[LockRun]) -> list[Group]:
    """Each run must have finished. One whose records are damaged is left out."""
    summaries = [summary for run in runs if (summary := _summary(run, run.created))]
    locations = sorted({location for summary in summaries for location in summary.scores})
    return group(summaries, display_names(locations).__getitem__)


def compare_clients(runs: Sequence[ClientRun]) -> TableRows:
    """Likewise."""
    names = display_names(sorted({run.config.target for run in runs}))
    return client_table([summary for run in runs if (summary := _client_summary(run, names[run.config.target]))])


@lru_cache(maxsize=4096)
def _summary(run: LockRun, created: float) -> Summary | None:
    config, setup, result = run.config, run.setup, run.read(Result)
    if setup is None or result is None:
        return None
    general = config.model_dump(mode="json", exclude=_ASIDE) | setup.plan.model_dump()
    general["weights"] = config.weights and "/".join(Path(config.weights).parts[-2:])
    scores, settings = dict(zip(config.locations, result.domains, strict=True)), _with_methods(run, general)
    facts = run.id, config.method.name, settings, config.seed, config.source
    return Summary(*facts, config.seen, scores, lambda: run.points, recorded=is_recorded(run))


def _client_summary(run: ClientRun, target: str) -> ClientSummary | None:
    config, setup, result, vendor = run.config, run.setup, run.read(OpenSetResult), run.vendor
    if setup is None or result is None:
        return None
    # Classes that the seed drew are part of the seed.
    inherited = vendor.settings | {"known": None if vendor.settings.get("known_count") else setup.classes}
    general = {f"vendor.{key}": value for key, value in inherited.items() if key not in _ASIDE}
    general |= config.model_dump(mode="json", exclude=_ASIDE_OF_CLIENTS) | {
        "vendor": None if vendor.run else config.vendor
    }
    facts = run.id, config.method.name, _with_methods(run, general), config.seed, (setup.source or vendor.name,)
    return ClientSummary(*facts, target, vendor.settings.get("seed"), result, recorded=is_recorded(run))


def _with_methods(run: LockRun | ClientRun, general: dict[str, Any]) -> dict[str, str]:
    own = {f"method.{key}": value for key, value in run.config.method.model_dump().items()}
    own["method.code"] = "+".join(notes["digest"][:6] for notes in run.header["plugins"].values()) or "built in"
    return {key: str(value) for key, value in (own | general).items()}
