"""Training one module on one loss."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn

from domainlock.training.batches import Batch
from domainlock.training.device import Device
from domainlock.training.inference import as_input
from domainlock.training.learner import Learner, Schedule
from domainlock.training.method import Losses


class Resumable(Protocol):
    """Training that goes a step at a time, and can be saved between any two."""

    done: int
    schedule: Schedule

    def advance(self) -> Losses: ...

    def state(self) -> dict[str, Tensor]: ...

    def restore(self, state: dict[str, Tensor]) -> None: ...


@dataclass
class Descent:
    learner: Learner
    schedule: Schedule
    losses_at: Callable[[int], Losses]
    done: int = 0

    def advance(self) -> Losses:
        losses = self.losses_at(self.done)
        self.learner.descend(losses.total(), self.schedule.rate_at(self.done))
        self.done += 1
        return losses

    def state(self) -> dict[str, Tensor]:
        return self.learner.state() | {"done": torch.tensor(self.done)}

    def restore(self, state: dict[str, Tensor]) -> None:
        self.done = int(state["done"])
        self.learner.restore(state)


def joint_logits(module: nn.Module, device: Device, *batches: Batch) -> tuple[Tensor, ...]:
    """One pass for all the batches: apart, BatchNorm would erase the difference between them."""
    with device.autocast():
        logits = module(as_input(torch.cat([batch.inputs for batch in batches])))
    return logits.float().chunk(len(batches))
