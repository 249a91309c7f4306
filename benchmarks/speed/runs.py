"""Whole jobs on the built-in digits, through the command and Python."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

from benchmarks.common import timed_command, timed_process
from benchmarks.speed.line import TRIALS, Line
from domainlock.pipelines.lock.config import DEMO, DEMO_METHOD, LockConfig
from domainlock.runs.catalogue import create_run, recorded_run
from domainlock.runs.lock_run import LockRun
from domainlock.storage import runs_folder


def lines() -> Iterator[Line]:
    home = runs_folder().parent
    yield Line.of("`domainlock --help`", (timed_command(home, "--help") for _ in TRIALS))
    yield Line.of(
        "`import domainlock`, whole process", (timed_process(home, "-c", "import domainlock") for _ in TRIALS)
    )
    options, costs = [f"--{role}={domain}" for role, domains in DEMO.items() for domain in domains], []
    for _ in TRIALS:
        with tempfile.TemporaryDirectory() as name:
            run = LockRun(Path(name, "run"))
            arguments = ("lock", *options, "--method", DEMO_METHOD, "--out", run.path)
            costs.append(timed_command(Path(name), *arguments, until=run.metrics_file.exists))
    yield Line("The demo, from empty caches: first live point", median(cost.first for cost in costs))
    yield Line.of("The demo, from empty caches: whole run with its baseline", costs)
    yield Line("The demo: share of live evaluation and checkpoints", 100 * _live_share(), unit="%")
    audit = ("audit", recorded_run().id, "--again")
    yield Line.of("`audit` of the demo, once", [timed_command(home, *audit)])


def _live_share() -> float:
    from domainlock.pipelines.lock.measuring import LiveMeasures
    from domainlock.runs import recorder, worker

    spent = []

    def clocked(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            began, result = time.perf_counter(), function(*arguments)
            spent.append(time.perf_counter() - began)
            return result

        return call

    run = create_run(LockConfig.from_settings(DEMO | {"method": DEMO_METHOD}))
    with (
        patch.object(LiveMeasures, "measure", clocked(LiveMeasures.measure)),
        patch.object(recorder, "write_tensors", clocked(recorder.write_tensors)),
    ):
        worker.work(run)
    return sum(spent) / run.status.seconds_spent
