"""What a method may use during one step of training."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from domainlock.models.backbone import Rewrite
from domainlock.models.heads import Output
from domainlock.models.inference import as_input, predict
from domainlock.models.network import read
from domainlock.models.streaming import Inputs
from domainlock.training.batches import Batch, Pool, Sampler
from domainlock.training.losses import Losses
from domainlock.training.optimiser import AdamW


@dataclass(frozen=True)
class Step:
    """What it draws depends only on the seed, its number and the stream's name. Streams are independent."""

    number: int  # From 0.
    total: int
    module: nn.Module  # From inputs to logits. Inputs are images or, if the backbone is frozen, its features.
    state: Any  # What the method's `prepare` gave, as attributes.
    sampler: Sampler
    optimiser: AdamW
    scaler: torch.amp.GradScaler

    def draw(self, pool: Pool, stream: str) -> Batch:
        """A batch, augmented if it holds images."""
        return self.sampler.draw(pool, stream, self.number)

    def pick(self, pool: Pool, stream: str, count: int | None = None) -> Batch:
        """A batch as it is."""
        return self.sampler.pick(pool, stream, self.number, count)

    def uniform(self, stream: str, low: float, high: float, *shape: int) -> Tensor:
        return self.sampler.uniform(stream, self.number, low, high, shape)

    def read(self, inputs: Tensor, rewrite: Rewrite | None = None, module: nn.Module | None = None) -> Output:
        """One pass, through a copy of the module if one is given. `rewrite` may change each stage's activations."""
        with self.sampler.device.autocast():
            return read(module or self.module, as_input(inputs), rewrite)

    def logits(self, *batches: Batch) -> tuple[Tensor, ...]:
        """One pass for all the batches: apart, BatchNorm would erase the difference between them."""
        logits = self.read(torch.cat([batch.inputs for batch in batches])).logits
        return logits.split([len(batch.inputs) for batch in batches])

    def predict(self, inputs: Inputs, pick: Callable[[Output], Tensor]) -> Tensor:
        """Some of the output for any number of inputs, in evaluation mode and without gradients."""
        return predict(self.module, inputs, self.sampler.device, pick)

    def minimise(self, losses: Losses, *optimisers: torch.optim.Optimizer) -> Losses:
        """Moves the module down the slope of the losses' sum, and with it any optimisers of the method's own."""
        self.backward(losses, *optimisers)
        self.descend(*optimisers)
        return losses

    def backward(self, losses: Losses, *optimisers: torch.optim.Optimizer) -> None:
        """The first half of `minimise`. It discards what gradients the method's other passes left."""
        for optimiser in list[Any]((self.optimiser, *optimisers)):
            optimiser.zero_grad()
        self.scaler.scale(losses.total()).backward()

    def descend(self, *optimisers: torch.optim.Optimizer) -> None:
        for optimiser in list[Any]((self.optimiser, *optimisers)):
            self.scaler.step(optimiser)
            optimiser.zero_grad()
        self.scaler.update()
