"""Where the authorized domain ends among a frozen backbone's features, so that negatives can be put just beyond it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from domainlock.models.gaussian import shrunk
from domainlock.models.heads import Whitening
from domainlock.models.streaming import Inputs
from domainlock.training.honest import FeatureMoves

_FOLDS, _MOST_FITTED = 4, 4000
_SHARE_INSIDE, _SHARE_OF_CHANGED = 0.99, 0.98
_RANDOM_MOVES = 4096


@dataclass(frozen=True)
class Edge:
    """An image's distance is the mean square of its whitened style."""

    whitenings: list[Whitening]
    radius: float  # Within it lie 99% of new authorized images, and 98% after honest changes.

    @classmethod
    def fit(cls, features: Inputs, groups: Tensor, widths: Sequence[int], honest: FeatureMoves | None) -> Self:
        """New images and new changes lie further out than those that were fitted, so the radius is cross-validated."""
        if len(groups.unique()) < _FOLDS:
            groups = torch.arange(len(groups))
        folds, rows = groups.unique(return_inverse=True)[1] % _FOLDS, torch.randperm(len(groups))[:_MOST_FITTED]
        clean, as_they_are, changed = features[rows], list[Tensor](), list[Tensor]()
        for fold in range(_FOLDS):
            aside, fresh, moves = folds[rows] == fold, clean[:0], None
            if honest:
                is_new = folds[honest.rows] == fold
                fresh, moves = (features[honest.rows] + honest.moves)[is_new], honest.moves[~is_new]
            trial = cls(_fitted(clean[~aside], widths, moves), 0)
            as_they_are.append(trial.distances(clean[aside]))
            changed.append(trial.distances(fresh))
        radius = torch.cat(as_they_are).quantile(_SHARE_INSIDE)
        radius = radius.maximum(torch.cat(changed).quantile(_SHARE_OF_CHANGED)) if honest else radius
        return cls(_fitted(clean, widths, honest.moves if honest else None), float(radius))

    def distances(self, features: Tensor) -> Tensor:
        return self.whiten(features).square().mean(1)

    def whiten(self, features: Tensor) -> Tensor:
        blocks = zip(self.whitenings, self._styles(features), strict=True)
        return torch.cat([whitening(block) for whitening, block in blocks], dim=1)

    def moved(self, features: Tensor, moves: Tensor, radii: Tensor) -> Tensor:
        """Each row goes along its move until it lies so many radii out. One that lies further already stays."""
        start = self.whiten(features)
        step = self.whiten(features + moves) - start
        speed, drift = step.square().mean(1, keepdim=True) + 1e-9, (start * step).mean(1, keepdim=True)
        lacking = radii * self.radius - start.square().mean(1, keepdim=True)
        amounts = ((drift.square() + speed * lacking.relu()).sqrt() - drift) / speed
        return features.addcmul(moves, amounts * (lacking > 0))

    def random_moves(self, like: Tensor) -> Tensor:
        """Of the style alone, and in every whitened direction alike."""
        moves = like.new_zeros(_RANDOM_MOVES, like.shape[1])
        for whitening, block in zip(self.whitenings, self._styles(moves), strict=True):
            widening = 1 - 1 / (1 - whitening.shrinkage)
            block.copy_(whitening.scale * shrunk(torch.randn(block.shape).to(block), whitening.directions, widening))
        return moves

    def _styles(self, features: Tensor) -> tuple[Tensor, ...]:
        widths = [len(whitening.mean) for whitening in self.whitenings]
        return features[:, : sum(widths)].split(widths, dim=1)


def _fitted(features: Tensor, widths: Sequence[int], moves: Tensor | None) -> list[Whitening]:
    whitenings, start = [Whitening(width).to(features.device) for width in widths], 0
    for whitening, width in zip(whitenings, widths, strict=True):
        block = slice(start, start := start + width)
        whitening.fit(features[:, block], None if moves is None else moves[:, block])
    return whitenings
