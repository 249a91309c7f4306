"""What a training step minimises."""

import operator
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Losses:
    """What a method returns for a step."""

    terms: dict[str, Tensor]  # Their sum is minimised; each is charted under its name.
    weights: tuple[Tensor, Tensor] | None = None  # Rows of the authorized pool, and the weight given to each.
    figures: dict[str, Tensor] = field(default_factory=dict)  # Other numbers worth showing.

    def total(self) -> Tensor:
        return reduce(operator.add, self.terms.values())


def label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy of each row. (n, C), (n,) -> (n,)"""
    return -logits.log_softmax(1).gather(1, labels[:, None])[:, 0]


def entropy(logits: Tensor) -> Tensor:
    """(n, classes) -> (n,)"""
    return -(logits.softmax(1) * logits.log_softmax(1)).sum(1)
