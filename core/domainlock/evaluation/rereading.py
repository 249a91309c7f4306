"""Wrong answers that follow a rule are no lock: a few labels undo them."""

from typing import NamedTuple

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor


class Relabelling(NamedTuple):
    reading: int
    meanings: Tensor  # The class that each answer stands for.

    def apply(self, readings: Tensor) -> Tensor:
        return self.meanings[readings[:, self.reading]]


def readings_of(logits: Tensor, centre: Tensor) -> Tensor:
    """The answer, the runner-up, the least likely class, and the answer once `centre` is taken off. -> (n, 4)"""
    return torch.stack([*logits.topk(2).indices.T, logits.argmin(1), (logits - centre).argmax(1)], dim=1)


def best_relabelling(readings: Tensor, labels: Tensor, classes: int) -> Relabelling:
    """Of the reading that can be made right most often. Ties go to leaving things as they are."""
    choices = []
    for number, answers in enumerate(readings.T):
        present, places = torch.stack([answers, labels]).unique(return_inverse=True)
        size, meanings = len(present), torch.arange(classes)
        counts = (places[0] * size + places[1]).bincount(minlength=size**2).view(size, size).double()
        rows, columns = linear_sum_assignment((counts + torch.eye(size) / (2 * classes)).numpy(), maximize=True)
        meanings[present] = present[columns]
        choices.append((float(counts[rows, columns].sum()), Relabelling(number, meanings)))
    return max(choices, key=lambda choice: choice[0])[1]


class Rereading(NamedTuple):
    """From a network's logits on one domain to classes, by the best relabelling."""

    centre: Tensor
    relabelling: Relabelling

    @classmethod
    def fit(cls, logits: Tensor, labels: Tensor) -> Rereading:
        centre = logits.mean(0)
        return cls(centre, best_relabelling(readings_of(logits, centre), labels, logits.shape[1]))

    def apply(self, logits: Tensor) -> Tensor:
        return self.relabelling.apply(readings_of(logits, self.centre))
