"""The guard of a network that can refuse: one score from the network's doubt and the guard's own scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from domainlock.deciding.guard import Guard, usual_and_unit

Rows = Sequence[Tensor]

# From the deepest block back. Early style has the heaviest tails, and is what saving a file again disturbs.
_DEPTH_WEIGHTS = (1, 1, 1 / 4, 1 / 8, 1 / 16)
_RESAVING_REACH = 2.0  # In multiples of what one re-saving does.


@dataclass(frozen=True)
class JointGuard:
    """Adds up the scores that are above their usual level.

    A near domain raises several scores a little, where an odd authorized image raises one a lot. None can
    cancel another: a photograph is far from cartoons, and still less like their negatives than they are.
    """

    style: Guard
    refusal_scale: Tensor  # (2,): the median and deviation of the network's refusal score on authorized images.

    @classmethod
    def fit(
        cls, authorized: Tensor, refusals: Tensor, labels: Tensor, widths: list[int], seen: Rows, changes: Rows
    ) -> Self:
        """As `Guard.fit`. Given features before and after re-saving, it learns to expect such moves."""
        rows = _evened(authorized, widths)
        if changes:
            before, after = (_evened(features.cpu(), widths) for features in changes)
            random = torch.Generator().manual_seed(0)
            moves = (after - before)[torch.randint(len(after), (len(rows),), generator=random)]
            rows += _RESAVING_REACH * (2 * torch.rand(len(rows), 1, generator=random) - 1) * moves
        style = Guard.fit(rows, labels, widths, [_evened(features, widths) for features in seen])
        return cls(style, torch.stack(usual_and_unit(refusals)))

    @property
    def widths(self) -> list[int]:
        return self.style.widths

    def score(self, features: Tensor, refusals: Tensor) -> tuple[Tensor, Tensor]:
        """Each image's score, and its top detector. The network's own detector comes last."""
        widths = self.widths
        weights = torch.tensor([*_DEPTH_WEIGHTS[: len(widths)][::-1], *[1] * len(self.style.directions)])
        own = ((refusals - self.refusal_scale[0]) / self.refusal_scale[1]).nan_to_num(torch.finfo(refusals.dtype).max)
        scores = torch.cat([self.style.detector_scores(_evened(features, widths)) * weights, own[:, None]], dim=1)
        return scores.relu().sum(1), scores.argmax(1)

    def tensors(self) -> dict[str, Tensor]:
        return self.style.tensors() | {"refusal_scale": self.refusal_scale}

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> Self:
        return cls(Guard.from_tensors(tensors), tensors["refusal_scale"])


def _evened(features: Tensor, widths: list[int]) -> Tensor:
    """Square roots, with each block scaled to a mean square of 1: activations are then nearer to Gaussian."""
    roots = features.sign() * features.abs().sqrt()
    return torch.cat([normalize(block) * block.shape[1] ** 0.5 for block in roots.split(widths, dim=1)], dim=1)
