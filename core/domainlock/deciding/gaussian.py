"""A Gaussian fitted to many numbers from few images: principal directions, and equal noise off them."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from domainlock.models.heads import steady_deviation

_MAX_DIRECTIONS = 96
_ROWS_PER_DIRECTION = 4  # With a direction per image, the directions would give the images away.
_FEWEST_PER_CENTRE = 3  # Likewise, the mean of one image is that image.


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
