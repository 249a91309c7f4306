from collections.abc import Iterator
from functools import cache, partial

from torch import Tensor

from domainlock.attacks.attack import REFUSED, Attack, Attacker, Classify
from domainlock.evaluation.rereading import Relabelling, best_relabelling, readings_of
from domainlock.training.batches import first_of_each_class

LABELS_A_CLASS = (1, 5, 20)


class Relabel(Attack):
    """Learn from a few labelled images which class each answer stands for. The guard stays."""

    name, title, access, effort = "relabel", "Relabel its answers", "answers", "labelled images a class"

    def run(self, attacker: Attacker) -> Iterator[tuple[int, Classify]]:
        read, (images, labels) = cache(partial(self._readings, attacker)), attacker.unauthorized

        def relabelled(relabelling: Relabelling, images: Tensor) -> Tensor:
            return relabelling.apply(read(images)).masked_fill(read(images)[:, 0] == REFUSED, REFUSED)

        for count in LABELS_A_CLASS:
            rows = first_of_each_class(labels, count)
            rows = rows[read(images)[rows, 0] != REFUSED]
            yield count, partial(relabelled, best_relabelling(read(images)[rows], labels[rows], attacker.classes))

    def _readings(self, attacker: Attacker, images: Tensor) -> Tensor:
        return attacker.ask(images)[:, None]


class Reread(Relabel):
    """With no guard, relabel the answer, the runner-up, the least likely class or the centred outputs."""

    name, title, access, has_control = "reread", "Reread its outputs", "weights", True

    def _readings(self, attacker: Attacker, images: Tensor) -> Tensor:
        return readings_of(attacker.logits(images), attacker.logits(attacker.unauthorized.images).mean(0))
