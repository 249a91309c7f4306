"""The guard: a score of how unlike the authorized domain an image is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from domainlock.deciding.gaussian import Gaussian
from domainlock.models.tensor_file import prefixed, under

MOST_FITTED = 4000  # More images change the guard little, and only cost time.
_ONE_SIDED_90 = 1.2816  # Deviations from a normal distribution's median to its 90th percentile.


@dataclass(frozen=True)
class Guard:
    """Looks for several signs of another domain, and scores an image by the strongest.

    There is a sign for each block of a description (its Mahalanobis distance from the authorized images),
    and one for each unauthorized domain that the method trained on (how nearly it lies in that direction).
    Everything here is on the CPU in float32, so that scores do not depend on the device.
    """

    blocks: list[Gaussian]
    bearings: Tensor  # (seen domains, d): where each lies from the authorized domain, whitened.
    usual: Tensor  # (signs,): each sign's median on authorized images,
    unit: Tensor  # (signs,): and its deviation.

    @classmethod
    def fit(cls, authorized: Tensor, labels: Tensor, widths: list[int], seen: Sequence[Tensor] = ()) -> Self:
        """From descriptions of authorized training images, and of each seen domain's training images.

        The guard looks at as many blocks of a description as `widths` lists.
        """
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            # The signs are put on one scale by images that they were not fitted to.
            aside = torch.randperm(len(authorized)) % 4 == 0
            signs = cls._unscaled(authorized[~aside], labels[~aside], widths, seen).signs(authorized[aside])
            guard = cls._unscaled(authorized, labels, widths, seen)
        usual, unit = usual_and_unit(signs)
        return replace(guard, usual=usual, unit=unit)

    @property
    def widths(self) -> list[int]:
        return [len(block.mean) for block in self.blocks]

    def signs(self, descriptions: Tensor) -> Tensor:
        """In deviations above what is usual for authorized images. (n, d) -> (n, signs)"""
        offsets = _offsets(self.blocks, descriptions)
        distances = torch.stack([offset.square().mean(1).add(1e-6).log() for offset in offsets], dim=1)
        cosines = normalize(torch.cat(offsets, dim=1)) @ self.bearings.T
        signs = torch.cat([distances, cosines * self.bearings.shape[1] ** 0.5], dim=1)
        return ((signs - self.usual) / self.unit).nan_to_num(nan=torch.finfo(signs.dtype).max)

    def score(self, descriptions: Tensor, refusals: Tensor) -> tuple[Tensor, Tensor]:
        """Each image's score, and its strongest sign. The network's refusal scores play no part."""
        scores, strongest = self.signs(descriptions).max(1)
        return scores, strongest

    def tensors(self) -> dict[str, Tensor]:
        tensors = {"bearings": self.bearings, "usual": self.usual, "unit": self.unit}
        for index, block in enumerate(self.blocks):
            tensors |= prefixed(f"blocks.{index}", vars(block))
        return tensors

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> Self:
        count = len(tensors["usual"]) - len(tensors["bearings"])
        blocks = [Gaussian(**under(f"blocks.{index}", tensors)) for index in range(count)]
        return cls(blocks, tensors["bearings"], tensors["usual"], tensors["unit"])

    @classmethod
    def _unscaled(cls, authorized: Tensor, labels: Tensor, widths: list[int], seen: Sequence[Tensor]) -> Self:
        blocks = [Gaussian.fit(block, labels) for block in _leading(authorized, widths)]
        bearings = authorized.new_zeros(len(seen), sum(widths))
        for bearing, descriptions in zip(bearings, seen, strict=True):
            directions = normalize(torch.cat(_offsets(blocks, descriptions), dim=1))
            bearing.copy_(normalize(directions.mean(0), dim=0))
        signs = len(blocks) + len(seen)
        return cls(blocks, bearings, torch.zeros(signs), torch.ones(signs))


def usual_and_unit(signs: Tensor) -> tuple[Tensor, Tensor]:
    """The median along the first axis, and a deviation judged by the upper side alone."""
    usual, high = signs.quantile(torch.tensor([0.5, 0.9]), dim=0)
    return usual, ((high - usual) / _ONE_SIDED_90).clamp(min=0.01)


def _leading(descriptions: Tensor, widths: list[int]) -> tuple[Tensor, ...]:
    return descriptions[:, : sum(widths)].split(widths, dim=1)


def _offsets(blocks: list[Gaussian], descriptions: Tensor) -> list[Tensor]:
    parts = _leading(descriptions, [len(block.mean) for block in blocks])
    return [block.offsets(part) for block, part in zip(blocks, parts, strict=True)]
