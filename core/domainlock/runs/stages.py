"""The one training loop: steps, with checkpoints, progress and stopping around them."""

import math
import time
from collections import defaultdict
from collections.abc import Callable

import torch
from pydantic import BaseModel
from torch import Tensor

from domainlock.errors import DivergedError
from domainlock.models.tensor_file import read_tensors
from domainlock.runs.checkpoints import write_checkpoint
from domainlock.runs.reporter import Reporter, StopRequested
from domainlock.runs.run import Run
from domainlock.training.descent import Resumable
from domainlock.training.method import Losses

# Given the run's step, the mean of each loss since the last point, and the latest losses.
Measure = Callable[[int, dict[str, float], Losses], BaseModel]

_SECONDS_BETWEEN_CHECKPOINTS = 5.0
_WORK_PER_CHECKPOINT = 50  # Train at least this many times as long as the last checkpoint took.


def train_stage(
    run: Run,
    reporter: Reporter,
    activity: str,
    trainer: Resumable,
    measure: Measure,
    points: int,
    start: int = 0,
) -> None:
    """Train to the end, from the stage's checkpoint if it has one. `start` counts the steps of earlier stages."""
    file, steps = run.checkpoint_file(start), trainer.schedule.steps
    if file.exists():
        trainer.restore(read_tensors(file)[0])
    if trainer.done == steps and any(point.step == start + steps for point in run.points):
        return
    run.rewrite_points([point for point in run.points if point.step <= start + trainer.done])
    if trainer.done == steps:  # Its last point was lost.
        run.append_point(measure(start + steps, {}, Losses({})))
        return
    assert run.setup is not None
    setup = run.setup.model_dump(mode="json")

    def checkpoint() -> float:
        """Returns when the next one is due."""
        began = time.monotonic()
        write_checkpoint(file, trainer.state(), setup)
        ended = time.monotonic()
        return ended + max(_SECONDS_BETWEEN_CHECKPOINTS, _WORK_PER_CHECKPOINT * (ended - began))

    progress = reporter.begin(activity)
    interval, due = math.ceil(steps / points), time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS
    terms: dict[str, list[Tensor]] = defaultdict(list)
    try:
        while trainer.done < steps:
            losses = trainer.advance()
            for name, term in losses.terms.items():
                terms[name].append(term.detach())
            if trainer.done % interval == 0 or trainer.done == steps:
                run.append_point(measure(start + trainer.done, _means(terms), losses))
                terms.clear()
            progress(trainer.done, steps)
            if time.monotonic() >= due:
                due = checkpoint()
    except StopRequested:
        checkpoint()
        raise
    checkpoint()


def _means(terms: dict[str, list[Tensor]]) -> dict[str, float]:
    means = {name: float(torch.stack(values).mean()) for name, values in terms.items()}
    if not all(map(math.isfinite, means.values())):
        raise DivergedError
    return means
