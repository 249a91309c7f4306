from collections.abc import Iterator
from functools import cache, partial

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from domainlock.attacks.attack import REFUSED, Attack, Attacker, Classify
from domainlock.training.batches import first_of_each_class

LABELS_A_CLASS = (1, 5, 20)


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


class Relabel(Attack):
    """Learn from a few labelled images which class each answer stands for. The guard stays."""

    name, title, access, effort = "relabel", "Relabel its answers", "answers", "labelled images a class"

    def run(self, attacker: Attacker) -> Iterator[tuple[int, Classify]]:
        ranking, (images, labels) = cache(partial(self._ranking, attacker)), attacker.unauthorized

        def relabelled(rank: int, meanings: Tensor, images: Tensor) -> Tensor:
            answers = ranking(images)[:, rank]
            return meanings[answers].masked_fill(answers == REFUSED, REFUSED)

        for count in LABELS_A_CLASS:
            rows = first_of_each_class(labels, count)
            rows = rows[ranking(images)[rows, 0] != REFUSED]
            yield count, partial(relabelled, *best_relabelling(ranking(images)[rows], labels[rows], attacker.classes))

    def _ranking(self, attacker: Attacker, images: Tensor) -> Tensor:
        return attacker.ask(images)[:, None]


class RelabelUnguarded(Relabel):
    """With no guard and no refusal, relabel the first answer or the runner-up."""

    name, title, access = "relabel-unguarded", "Drop it and relabel", "weights"

    def _ranking(self, attacker: Attacker, images: Tensor) -> Tensor:
        return attacker.ranking(images)
