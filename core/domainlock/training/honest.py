"""Honest changes during training: a network learns that they leave an image authorized."""

from dataclasses import dataclass

from torch import Tensor

from domainlock.models.streaming import Inputs
from domainlock.training.trainer import Step

_CHANGED_SHARE = 0.5
_REACH_OF_MOVES = 1.5  # A few images' moves stand for all, so they are taken further than they went.


@dataclass(frozen=True)
class ChangedImages:
    """For a backbone that trains: changed copies of the authorized pool, one whole pool after another."""

    copies: Inputs
    originals: int

    def applied(self, step: Step, stream: str, inputs: Tensor, rows: Tensor) -> Tensor:
        draw = step.uniform(f"{stream} changed", 0, 1 / _CHANGED_SHARE, len(rows))
        copy = (draw.frac() * (len(self.copies) // self.originals)).long()
        return inputs.where(draw[:, None, None, None] >= 1, self.copies.index_select(0, rows + copy * self.originals))


@dataclass(frozen=True)
class FeatureMoves:
    """For a frozen backbone. Honest changes move features alike, so the moves of a few images serve for any."""

    moves: Tensor
    rows: Tensor  # Of the authorized pool, whose moves they are.

    def applied(self, step: Step, stream: str, inputs: Tensor, rows: Tensor | None = None) -> Tensor:
        picked = step.sampler.rows(len(self.moves), f"{stream} moves", step.number, len(inputs))
        amounts = step.uniform(f"{stream} moves", -_REACH_OF_MOVES, _REACH_OF_MOVES, len(inputs), 1)
        return inputs.addcmul(self.moves[picked], amounts)


HonestChanges = ChangedImages | FeatureMoves
