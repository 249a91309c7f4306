"""The one training loop: steps, with live points, checkpoints and progress around them."""

import math
from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor

from domainlock.errors import DivergedError
from domainlock.pipelines.callback import Callback
from domainlock.training.losses import Losses
from domainlock.training.trainer import Trainer

# Takes the run's step, the mean of each loss since the last point, and the latest losses.
type Measure[PointT] = Callable[[int, dict[str, float], Losses], PointT]


def train[PointT](
    trainer: Trainer,
    callback: Callback,
    activity: str,
    measure: Measure[PointT],
    points: int,
    start: int = 0,
    shoot: Callable[[int], None] = lambda _: None,
) -> PointT:
    """The last point is returned and not reported, so that the caller can give it the final figures.

    `start` counts the steps of earlier stages. `shoot` gets the run's step before the first and after each.
    """
    steps, losses = trainer.schedule.steps, Losses({})
    terms: dict[str, list[Tensor]] = defaultdict(list)
    with callback.checkpoints(start, trainer) as stepped:
        progress = callback.begin(activity)
        shoot(start + trainer.done)
        while trainer.done < steps:
            losses = trainer.advance()
            for name, term in losses.terms.items():
                terms[name].append(term.detach())
            if trainer.done % math.ceil(steps / points) == 0 or trainer.done == steps:
                trainer.mean_losses = {name: float(torch.stack(values).mean()) for name, values in terms.items()}
                terms.clear()
                if not all(map(math.isfinite, trainer.mean_losses.values())):
                    raise DivergedError
                if trainer.done < steps:
                    callback.point(measure(start + trainer.done, trainer.mean_losses, losses))
            shoot(start + trainer.done)
            progress(trainer.done, steps)
            stepped()
    return measure(start + steps, trainer.mean_losses, losses)
