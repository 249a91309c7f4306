"""What a method may use during one training step."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from domainlock.training.batches import Batch, Pool, Sampler
from domainlock.training.inference import as_input


@dataclass(frozen=True)
class Step:
    number: int
    total: int
    module: nn.Module
    sampler: Sampler
    authorized_pool: Pool
    unauthorized_pool: Pool | None

    def authorized(self, stream: str = "first") -> Batch:
        """A labelled batch. Each stream is independent of the others; the baseline trains on the first."""
        return self.sampler.draw(self.authorized_pool, stream, self.number)

    def unauthorized(self) -> Batch:
        """A batch whose labels are the network's own answers at the end of the shared steps."""
        assert self.unauthorized_pool is not None, "The method must set trains_on_unauthorized."
        return self.sampler.draw(self.unauthorized_pool, "unauthorized", self.number)

    def logits(self, *batches: Batch) -> tuple[Tensor, ...]:
        """One pass for all the batches: apart, BatchNorm would erase the difference between domains."""
        with self.sampler.device.autocast():
            logits = self.module(as_input(torch.cat([batch.inputs for batch in batches])))
        return logits.float().chunk(len(batches))
