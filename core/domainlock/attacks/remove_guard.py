from collections.abc import Iterator

from torch import Tensor

from domainlock.attacks.attack import REFUSED, Attack, Attacker, Classify


class RemoveGuard(Attack):
    """Call the network directly."""

    name, title, access, uses_unauthorized = "remove-guard", "Remove the guard", "weights", False

    def run(self, attacker: Attacker) -> Iterator[tuple[int, Classify]]:
        def classify(images: Tensor) -> Tensor:
            refusals = attacker.predict(images, lambda output: output.refusals)
            return attacker.classify(images).masked_fill(refusals > 0, REFUSED)

        yield 0, classify


class DropRefusal(RemoveGuard):
    """Remove the guard, and ignore the network's own refusal output."""

    name, title = "drop-refusal", "Drop the refusal"

    def run(self, attacker: Attacker) -> Iterator[tuple[int, Classify]]:
        yield 0, attacker.classify
