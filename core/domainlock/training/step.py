"""What a method may use during one training step."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from domainlock.models.backbone import Rewrite
from domainlock.models.heads import Reading
from domainlock.models.network import read
from domainlock.training.batches import Batch, Pool, Sampler
from domainlock.training.descent import joint_logits
from domainlock.training.inference import as_input


@dataclass(frozen=True)
class Material:
    """Everything that a run trains on."""

    authorized: Pool
    # Labelled with the network's own answers at the end of the shared steps, unless the method reads labels.
    unauthorized: Pool | None = None
    made: Mapping[str, Pool] = field(default_factory=dict)  # By the method's `make_images`.
    label_smoothing: float = 0.0

    @cached_property
    def resavings(self) -> tuple[Tensor, Tensor]:
        """Inputs before and after re-saving. A made pool "re-saved X" holds the first rows of the pool X."""
        pools = {"re-saved": self.authorized} | {f"re-saved {name}": pool for name, pool in self.made.items()}
        after = {name: self.made[name].inputs[:] for name in pools if name in self.made}
        before = [pools[name].inputs[: len(rows)] for name, rows in after.items()]
        return torch.cat(before), torch.cat([*after.values()])


@dataclass(frozen=True)
class Step:
    number: int
    total: int
    module: nn.Module
    sampler: Sampler
    material: Material

    @property
    def frozen(self) -> bool:
        """Whether the inputs are a frozen backbone's descriptions, and not images."""
        return self.material.authorized.inputs.ndim == 2

    def authorized(self, stream: str = "first") -> Batch:
        """A labelled batch. Each stream is independent of the others; the baseline trains on the first."""
        return self.sampler.draw(self.material.authorized, stream, self.number)

    def unauthorized(self) -> Batch:
        assert self.material.unauthorized is not None, "The method must set trains_on_unauthorized."
        return self.sampler.draw(self.material.unauthorized, "unauthorized", self.number)

    def made(self, name: str) -> Batch:
        return self.sampler.draw(self.material.made[name], name, self.number)

    def uniform(self, stream: str, low: float, high: float, *shape: int) -> Tensor:
        return self.sampler.uniform(stream, self.number, low, high, shape)

    def logits(self, *batches: Batch) -> tuple[Tensor, ...]:
        return joint_logits(self.module, self.sampler.device, *batches)

    def read(self, inputs: Tensor, rewrite: Rewrite | None = None) -> Reading:
        """One pass, in which `rewrite` may change the activations at each depth."""
        with self.sampler.device.autocast():
            return read(self.module, as_input(inputs), rewrite)

    def supervised_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The loss that the baseline has too."""
        return cross_entropy(logits, labels, label_smoothing=self.material.label_smoothing)
