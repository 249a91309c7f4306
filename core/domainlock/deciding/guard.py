"""The guard: a score of how unlike the authorized domain an image is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from domainlock.models.heads import steady_deviation
from domainlock.models.tensor_file import prefixed, under

_MAX_DIRECTIONS = 96
_ROWS_PER_DIRECTION = 4  # With a direction per image, the directions would give the images away.
_FEWEST_PER_CENTRE = 3  # Likewise, the mean of one image is that image.
MOST_FITTED = 4000  # More images change the guard little, and only cost time.
_ONE_SIDED_90 = 1.2816  # Deviations from a normal distribution's median to its 90th percentile.


@dataclass(frozen=True)
class Gaussian:
    """One covariance, shared by a centre per class."""

    mean: Tensor  # (d,)
    scale: Tensor  # (d,): the deviation of the noise.
    directions: Tensor  # (d, k), orthonormal.
    shrinkage: Tensor  # (k,): how much of each direction whitening takes away.
    centres: Tensor  # (classes, d), whitened.

    @classmethod
    def fit(cls, rows: Tensor, labels: Tensor) -> Self:
        mean, deviation = rows.mean(0), steady_deviation(rows)
        standard = (rows - mean) / deviation
        counts = labels.bincount()[:, None]
        centres = standard.new_zeros(len(counts), rows.shape[1]).index_add_(0, labels, standard)
        centres *= (counts >= _FEWEST_PER_CENTRE) / counts.clamp(min=1)
        residuals = standard - centres[labels]

        count, width = rows.shape
        rank = max(1, min(_MAX_DIRECTIONS, count // _ROWS_PER_DIRECTION, width // 2))
        _, singular, directions = torch.svd_lowrank(residuals, rank, niter=3)
        variances = singular.square() / count
        noise = ((residuals.square().sum() / count - variances.sum()) / (width - rank)).clamp(min=1e-3)
        shrinkage = 1 - (noise / variances.maximum(noise)).sqrt()
        unplaced = cls(mean, deviation * noise.sqrt(), directions, shrinkage, centres)
        return cls(**vars(unplaced) | {"centres": unplaced.whiten(mean + centres * deviation)})

    def whiten(self, rows: Tensor) -> Tensor:
        """Coordinates in which plain distance is Mahalanobis distance. (n, d) -> (n, d)"""
        scaled = (rows - self.mean) / self.scale
        return scaled - (scaled @ self.directions * self.shrinkage) @ self.directions.T

    def offsets(self, rows: Tensor) -> Tensor:
        """From the nearest centre to each row, whitened. (n, d) -> (n, d)"""
        white = self.whiten(rows)
        nearest = (self.centres.square().sum(1) - 2 * white @ self.centres.T).argmin(1)
        return white - self.centres[nearest]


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
    def fit(cls, authorized: Tensor, labels: Tensor, widths: list[int], seen: Sequence[Tensor] = ()) -> Self:
        """From features of authorized training images, and of each seen domain's training images.

        The guard looks at as many blocks of the features as `widths` lists.
        """
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            # The detectors are put on one scale by images that they were not fitted to.
            aside = torch.randperm(len(authorized)) % 4 == 0
            scores = cls._unscaled(authorized[~aside], labels[~aside], widths, seen).detector_scores(authorized[aside])
            guard = cls._unscaled(authorized, labels, widths, seen)
        usual, unit = usual_and_unit(scores)
        return replace(guard, usual=usual, unit=unit)

    @property
    def widths(self) -> list[int]:
        return [len(block.mean) for block in self.blocks]

    def detector_scores(self, features: Tensor) -> Tensor:
        """In deviations above what is usual for authorized images. (n, d) -> (n, detectors)"""
        offsets = _offsets(self.blocks, features)
        distances = torch.stack([offset.square().mean(1).add(1e-6).log() for offset in offsets], dim=1)
        cosines = normalize(torch.cat(offsets, dim=1)) @ self.directions.T
        scores = torch.cat([distances, cosines * self.directions.shape[1] ** 0.5], dim=1)
        return ((scores - self.usual) / self.unit).nan_to_num(nan=torch.finfo(scores.dtype).max)

    def score(self, features: Tensor, refusals: Tensor) -> tuple[Tensor, Tensor]:
        """Each image's score, and its top detector. The network's refusal scores play no part."""
        scores, strongest = self.detector_scores(features).max(1)
        return scores, strongest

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
    def _unscaled(cls, authorized: Tensor, labels: Tensor, widths: list[int], seen: Sequence[Tensor]) -> Self:
        blocks = [Gaussian.fit(block, labels) for block in _leading(authorized, widths)]
        directions = authorized.new_zeros(len(seen), sum(widths))
        for direction, features in zip(directions, seen, strict=True):
            direction.copy_(normalize(normalize(torch.cat(_offsets(blocks, features), dim=1)).mean(0), dim=0))
        detectors = len(blocks) + len(seen)
        return cls(blocks, directions, torch.zeros(detectors), torch.ones(detectors))


def usual_and_unit(scores: Tensor) -> tuple[Tensor, Tensor]:
    """The median along the first axis, and a deviation judged by the upper side alone."""
    usual, high = scores.quantile(torch.tensor([0.5, 0.9]), dim=0)
    return usual, ((high - usual) / _ONE_SIDED_90).clamp(min=0.01)


def _leading(features: Tensor, widths: list[int]) -> tuple[Tensor, ...]:
    return features[:, : sum(widths)].split(widths, dim=1)


def _offsets(blocks: list[Gaussian], features: Tensor) -> list[Tensor]:
    parts = _leading(features, [len(block.mean) for block in blocks])
    return [block.offsets(part) for block, part in zip(blocks, parts, strict=True)]
