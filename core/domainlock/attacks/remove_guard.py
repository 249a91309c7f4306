from collections.abc import Iterator

from domainlock.attacks.attack import Attack, Classify
from domainlock.attacks.attacker import REFUSED, Attacker


class RemoveGuard(Attack):
    """Call the network directly."""

    name, title, access, uses_unauthorized = "remove-guard", "Remove the guard", "weights", False

    def run(self, attacker: Attacker) -> Iterator[tuple[int, Classify]]:
        yield (
            0,
            lambda images: attacker.classify(images).masked_fill(
                attacker.predict(images, lambda output: output.refusals) > 0, REFUSED
            ),
        )


class DropRefusal(RemoveGuard):
    """Remove the guard, and ignore the network's own refusal output."""

    name, title = "drop-refusal", "Drop the refusal"

    def run(self, attacker: Attacker) -> Iterator[tuple[int, Classify]]:
        yield 0, attacker.classify
