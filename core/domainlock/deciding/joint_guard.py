"""A lock's guard: one score from the distances of an image's features and from the network's silence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import linear, normalize

from domainlock.deciding.guard import Guard
from domainlock.models.tensor_file import prefixed, under

# A sealed model of format 2 or 3 weighs its blocks so, from the deepest back.
_DEPTH_WEIGHTS = (1, 1, 1 / 4, 1 / 8, 1 / 16)
# Below this share of its usual activity, the last hidden layer raises doubt, and so many deviations when it is off.
_QUIET_SHARE, _DOUBT_OF_SILENCE = 0.5, 8.0


@dataclass(frozen=True)
class JointGuard:
    """Adds up the scores that are above their usual level.

    A near domain raises several scores a little, where an odd authorized image raises one a lot. None can
    cancel another: a photograph is far from cartoons, and still less like their negatives than they are.
    """

    style: Guard
    doubt_scale: Tensor  # (2,): where the network's doubt starts to count, and its unit.
    refusal_layer: dict[str, Tensor]  # Only of a sealed model of format 2 or 3, whose doubt that layer gave.

    @classmethod
    def fit(
        cls,
        authorized: Tensor,
        embedding: Tensor,
        labels: Tensor,
        widths: list[int],
        seen: Sequence[Tensor] = (),
        changes: tuple[Tensor, Tensor] | None = None,
    ) -> Self:
        """As `Guard.fit`. `embedding` is the network's, of the authorized images."""
        others = [evened(features, widths) for features in seen]
        changes = changes and (evened(changes[0], widths), evened(changes[1], widths))
        style = Guard.fit(evened(authorized, widths), labels, widths, others, changes)
        quiet = _QUIET_SHARE * activity(embedding).median()
        return cls(style, torch.stack([-quiet, quiet / _DOUBT_OF_SILENCE + 1e-6]), {})

    def score(self, features: Tensor, embedding: Tensor) -> Tensor:
        scores, doubt = self.style.detector_scores(evened(features, self.style.widths)), -activity(embedding)
        if self.refusal_layer:
            weights = [*_DEPTH_WEIGHTS[: len(self.style.blocks)][::-1], *[1.0] * len(self.style.directions)]
            scores, doubt = scores * torch.tensor(weights), linear(embedding, **self.refusal_layer)[:, 0]
        own = ((doubt - self.doubt_scale[0]) / self.doubt_scale[1]).nan_to_num(torch.finfo(doubt.dtype).max)
        return torch.cat([scores, own[:, None]], dim=1).relu().sum(1)

    def tensors(self) -> dict[str, Tensor]:
        return self.style.tensors() | {"refusal_scale": self.doubt_scale} | prefixed("refusal", self.refusal_layer)

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> Self:
        return cls(Guard.from_tensors(tensors), tensors["refusal_scale"], under("refusal", tensors))


def activity(embedding: Tensor) -> Tensor:
    """Near zero, the last hidden layer hardly responds, and the answer means nothing. (n, width) -> (n,)"""
    return embedding.abs().mean(1)


def evened(features: Tensor, widths: list[int]) -> Tensor:
    """Square roots, with each block scaled to a mean square of 1: activations are then nearer to Gaussian."""
    roots = (features.sign() * features.abs().sqrt())[:, : sum(widths)]
    return torch.cat([normalize(block) * block.shape[1] ** 0.5 for block in roots.split(widths, dim=1)], dim=1)
