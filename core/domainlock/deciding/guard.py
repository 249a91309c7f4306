"""The guard: a score of how unlike the authorized domain an image is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from domainlock.models.gaussian import Gaussian, log_distance
from domainlock.models.tensor_file import prefixed, under

MOST_FITTED = 4000  # More images change the guard little, and only cost time.


@dataclass(frozen=True)
class Guard:
    """Has several detectors of another domain, and scores an image by the one that reacts most.

    There is one for each block of features (their Mahalanobis distance from the authorized images), and one for each
    unauthorized domain that the method trained on (how nearly the image lies in that direction).
    Everything here is on the CPU in float32, so that scores do not depend on the device.
    """

    blocks: list[Gaussian]
    directions: Tensor  # (seen domains, d): where each lies from the authorized domain, whitened.
    usual: Tensor  # (detectors,): each detector's median on authorized images,
    unit: Tensor  # (detectors,): and its deviation.

    @classmethod
    def fit(
        cls,
        authorized: Tensor,
        labels: Tensor,
        widths: list[int],
        seen: Sequence[Tensor] = (),
        changes: tuple[Tensor, Tensor] | None = None,
    ) -> Self:
        """From features of authorized training images, and of each seen domain's training images.

        The guard looks at as many blocks of the features as `widths` lists. `changes` are the features of some
        authorized images before and after honest changes, which it learns to expect.
        """
        # The detectors are put on one scale by images that they were not fitted to.
        aside, moves, trial_moves = set_aside(len(authorized)), None, None
        scaling = authorized[aside]
        if changes:
            moves, is_new = changes[1] - changes[0], set_aside(len(changes[0]))
            trial_moves, scaling = moves[~is_new], changes[1][is_new]
        trial = cls._unscaled(authorized[~aside], labels[~aside], widths, seen, trial_moves)
        usual, unit = usual_and_unit(trial.detector_scores(scaling), 0.95 if changes else 0.9)
        return replace(cls._unscaled(authorized, labels, widths, seen, moves), usual=usual, unit=unit)

    @property
    def widths(self) -> list[int]:
        return [len(block.mean) for block in self.blocks]

    def detector_scores(self, features: Tensor) -> Tensor:
        """In deviations above what is usual for authorized images. (n, d) -> (n, detectors)"""
        offsets = _offsets(self.blocks, features)
        distances = torch.stack([log_distance(offset) for offset in offsets], dim=1)
        cosines = normalize(torch.cat(offsets, dim=1)) @ self.directions.T
        scores = torch.cat([distances, cosines * self.directions.shape[1] ** 0.5], dim=1)
        return ((scores - self.usual) / self.unit).nan_to_num(nan=torch.finfo(scores.dtype).max)

    def score(self, features: Tensor, embedding: Tensor) -> Tensor:
        """The network's embedding plays no part."""
        return self.detector_scores(features).amax(1)

    def tensors(self) -> dict[str, Tensor]:
        tensors = {"bearings": self.directions, "usual": self.usual, "unit": self.unit}
        for index, block in enumerate(self.blocks):
            tensors |= prefixed(f"blocks.{index}", vars(block))
        return tensors

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> Self:
        count = len(tensors["usual"]) - len(tensors["bearings"])
        blocks = [Gaussian(**under(f"blocks.{index}", tensors)) for index in range(count)]
        return cls(blocks, tensors["bearings"], tensors["usual"], tensors["unit"])

    @classmethod
    def _unscaled(
        cls, authorized: Tensor, labels: Tensor, widths: list[int], seen: Sequence[Tensor], moves: Tensor | None
    ) -> Self:
        widenings = [None] * len(widths) if moves is None else _leading(moves, widths)
        parts = zip(_leading(authorized, widths), widenings, strict=True)
        blocks = [Gaussian.fit(block, labels, widening) for block, widening in parts]
        directions = authorized.new_zeros(len(seen), sum(widths))
        for direction, features in zip(directions, seen, strict=True):
            direction.copy_(normalize(normalize(torch.cat(_offsets(blocks, features), dim=1)).mean(0), dim=0))
        detectors = len(blocks) + len(seen)
        return cls(blocks, directions, torch.zeros(detectors), torch.ones(detectors))


def set_aside(count: int) -> Tensor:
    """A quarter of so many rows, and at least one, as a mask."""
    return torch.randperm(count, generator=torch.Generator().manual_seed(0)) % 4 == 0


def usual_and_unit(scores: Tensor, share: float) -> tuple[Tensor, Tensor]:
    """The median along the first axis, and a deviation judged by the score that this share stays under."""
    usual, high = scores.quantile(torch.tensor([0.5, share]), dim=0)
    return usual, ((high - usual) / NormalDist().inv_cdf(share)).clamp(min=0.01)


def _leading(features: Tensor, widths: list[int]) -> tuple[Tensor, ...]:
    return features[:, : sum(widths)].split(widths, dim=1)


def _offsets(blocks: list[Gaussian], features: Tensor) -> list[Tensor]:
    parts = _leading(features, [len(block.mean) for block in blocks])
    return [block.offsets(part) for block, part in zip(blocks, parts, strict=True)]
