"""Undoing answers that are wrong in a regular way."""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor


def best_relabelling(ranked: Tensor, labels: Tensor, classes: int) -> tuple[int, Tensor]:
    """Which rank of answer to read, and the class that each answer then stands for.

    `ranked` is (n, ranks): the first answer, the runner-up, and so on. Ties go to leaving things as they are.
    """
    choices = []
    for rank, answers in enumerate(ranked.T):
        counts = (answers * classes + labels).bincount(minlength=classes**2).view(classes, classes).double()
        rows, meanings = linear_sum_assignment((counts + torch.eye(classes) / (2 * classes)).numpy(), maximize=True)
        choices.append((float(counts[rows, meanings].sum()), -rank, meanings.tolist()))
    _, rank, meanings = max(choices)
    return -rank, torch.tensor(meanings)


def first_of_each_class(labels: Tensor, count: int) -> Tensor:
    """Rows, which come in a random order already."""
    ordered, rows = labels.sort(stable=True)
    places = torch.arange(len(labels)) - torch.searchsorted(ordered, ordered)
    return rows[places < count].sort().values
