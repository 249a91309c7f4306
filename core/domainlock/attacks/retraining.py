"""What attacks that train the network have in common."""

from collections.abc import Iterator

from torch import nn

from domainlock.attacks.attack import Attack, Classify
from domainlock.attacks.attacker import Attacker
from domainlock.models.network import Network
from domainlock.training.method import Algorithm
from domainlock.training.trainer import Trainer

_HALVINGS = 3  # Its curve has points at the start, the end, half way, and so on.


class RetrainingAttack(Attack, Algorithm):
    """It is written as a method is: `prepare` gets the Attacker, and `losses` and `update` a Step.

    Whoever retrains a network ignores its refusals too.
    """

    access = "weights"
    effort = "steps"
    has_control = True

    def learning(self, network: Network) -> nn.Module:
        """The layers that it trains."""
        return network.trainable()

    def run(self, attacker: Attacker) -> Iterator[tuple[int, Classify]]:
        yield 0, attacker.classify
        network, schedule, state = attacker.network, attacker.weights.schedule, self.prepare(attacker)
        trainer = Trainer(network.trainable(), schedule, attacker.sampler, self.update, state, self.learning(network))
        for done in range(1, schedule.steps + 1):
            trainer.advance()
            attacker.progress(done, schedule.steps)
            if done in {max(1, schedule.steps >> halvings) for halvings in range(_HALVINGS + 1)}:
                yield done, attacker.classify
