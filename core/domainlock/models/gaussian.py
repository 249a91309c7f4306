"""A normal distribution fitted to features, in which distance says how unusual a row is."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

_MOST_DIRECTIONS = 96
_ROWS_PER_DIRECTION = 4  # With a direction per image, the directions would give the images away.
_FEWEST_PER_CENTRE = 3  # Likewise, the mean of one image is that image.
_MOVES_WEIGHT = 4 / 3  # The variance of a move that goes evenly up to twice as far, either way.


@dataclass(frozen=True)
class Gaussian:
    """One covariance, shared by a centre per class."""

    mean: Tensor  # (d,)
    scale: Tensor  # (d,): the deviation of the noise.
    directions: Tensor  # (d, k), orthonormal.
    shrinkage: Tensor  # (k,): how much of each direction whitening takes away.
    centres: Tensor  # (classes, d), whitened.

    @classmethod
    def fit(cls, rows: Tensor, labels: Tensor | None = None, moves: Tensor | None = None) -> Self:
        """`moves` are changes of a row that are no reason for doubt. They widen it. (n, d), (n,), (m, d)"""
        (count, width), mean = rows.shape, rows.mean(0)
        labels = torch.zeros(count, dtype=torch.long) if labels is None else labels
        widening = rows[:0] if moves is None else moves * (_MOVES_WEIGHT * count / max(1, len(moves))) ** 0.5
        deviation = steadied((rows.var(0, correction=0) + widening.square().sum(0) / count).sqrt())
        standard, counts = (rows - mean) / deviation, labels.bincount()[:, None]
        centres = standard.new_zeros(len(counts), width).index_add_(0, labels, standard)
        centres *= (counts >= _FEWEST_PER_CENTRE) / counts.clamp(min=1)
        residuals = torch.cat([standard - centres[labels], widening / deviation])

        rank = max(1, min(most_directions(width), count // _ROWS_PER_DIRECTION))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            _, singular, directions = torch.svd_lowrank(residuals, rank, niter=3)
        variances = singular.square() / count
        noise = ((residuals.square().sum() / count - variances.sum()) / max(1, width - rank)).clamp(min=1e-3)
        shrinkage = 1 - (noise / variances.maximum(noise)).sqrt()
        unplaced = cls(mean, deviation * noise.sqrt(), directions, shrinkage, centres)
        return replace(unplaced, centres=unplaced.whiten(mean + centres * deviation))

    def whiten(self, rows: Tensor) -> Tensor:
        """Coordinates in which plain distance is Mahalanobis distance. (n, d) -> (n, d)"""
        return shrunk((rows - self.mean) / self.scale, self.directions, self.shrinkage)

    def offsets(self, rows: Tensor) -> Tensor:
        """From the nearest centre to each row, whitened. (n, d) -> (n, d)"""
        white = self.whiten(rows)
        nearest = (self.centres.square().sum(1) - 2 * white @ self.centres.T).argmin(1)
        return white - self.centres[nearest]


def most_directions(width: int) -> int:
    return max(1, min(_MOST_DIRECTIONS, width // 2))


def shrunk(rows: Tensor, directions: Tensor, shrinkage: Tensor) -> Tensor:
    return rows - (rows @ directions * shrinkage) @ directions.T


def log_distance(offsets: Tensor) -> Tensor:
    """(n, d) -> (n,)"""
    return offsets.square().mean(1).add(1e-6).log()


def steadied(deviation: Tensor) -> Tensor:
    """Each column's deviation, raised so that a nearly constant column cannot dominate."""
    return deviation + 0.1 * deviation.mean() + 1e-6
