"""What a method may use during one training step."""

from dataclasses import dataclass

from torch import Tensor, nn

from domainlock.training.batches import Batch, Pool, Sampler
from domainlock.training.descent import joint_logits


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
        return joint_logits(self.module, self.sampler.device, *batches)
