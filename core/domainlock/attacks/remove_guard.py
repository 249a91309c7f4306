from collections.abc import Iterator

from domainlock.attacks.attack import Attack, Attacker, Classify


class RemoveGuard(Attack):
    """Call the network directly."""

    name, title, access = "remove-guard", "Remove the guard", "weights"
    uses_unauthorized, has_control = False, True

    def run(self, attacker: Attacker) -> Iterator[tuple[int, Classify]]:
        yield 0, attacker.classify
