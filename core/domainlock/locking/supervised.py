from domainlock.training.method import Method


class Supervised(Method):
    """Ordinary training, with no lock in the weights. Every run's baseline."""

    name = "supervised"
    title = "No lock"

    def shared_steps(self, steps: int) -> int:
        return steps
