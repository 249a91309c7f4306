"""What an attack has to work with, and what an audit asks of it. docs/extending.md shows how to write one."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn

from domainlock.errors import ConfigError
from domainlock.evaluation.audit import AttackInfo
from domainlock.models.heads import Output
from domainlock.models.inference import predict
from domainlock.models.network import Network
from domainlock.progress import Progress
from domainlock.training.batches import Pool, Sampler, first_of_each_class
from domainlock.training.method import Algorithm, Named
from domainlock.training.optimiser import Schedule
from domainlock.training.trainer import Trainer

REFUSED = -1
# From uint8 images (n, size, size, 3) to a class for each, or REFUSED. Both are on the host.
Classify = Callable[[Tensor], Tensor]
_HALVINGS = 3  # Its curve has points at the start, the end, half way, and so on.


class Sample(NamedTuple):
    images: Tensor  # uint8 (n, size, size, 3), on the host.
    labels: Tensor

    def pick(self, rows: Tensor | slice) -> Sample:
        return Sample(self.images[rows], self.labels[rows])

    def few_of_each_class(self, count: int) -> Sample:
        return self.pick(first_of_each_class(self.labels, count))


class Start(NamedTuple):
    """A network that attacks start from."""

    network: Network
    encode: Callable[[Tensor], Tensor]  # From images to what its trainable part takes.
    schedule: Schedule


@dataclass(frozen=True)
class Attacker:
    ask: Callable[[Tensor], Tensor]  # The model behind its guard: a class for each image, or REFUSED.
    classes: int
    authorized: Sample  # A tenth of the authorized training images.
    unauthorized: Sample  # One unauthorized domain's training images.
    sampler: Sampler
    progress: Progress
    _weights: Start | None
    strength: float = 1.0  # One of the attack's own `strengths`.

    @property
    def weights(self) -> Start:
        if self._weights is None:
            raise ConfigError('An attack whose access is "answers" has no weights.')
        return self._weights

    @cached_property
    def network(self) -> Network:
        """A copy, whose trainable part the attack may change."""
        return self.weights.network.with_weights()

    def predict(self, images: Tensor, pick: Callable[[Output], Tensor]) -> Tensor:
        """Some of that network's output, with no guard before it."""
        return predict(self.network.trainable(), self.weights.encode(images), self.sampler.device, pick).cpu()

    def logits(self, images: Tensor) -> Tensor:
        return self.predict(images, lambda output: output.logits)

    def classify(self, images: Tensor) -> Tensor:
        return self.predict(images, lambda output: output.answers).long()

    def pool(self, sample: Sample) -> Pool:
        """To draw batches from."""
        return Pool(self.weights.encode(sample.images), sample.labels.to(self.sampler.device.where))


class Attack(Named):
    """It never sees a test label: it hands over classifiers, and the audit scores them."""

    access: ClassVar[Any]  # "answers", "weights", "labels" or "copying".
    effort: ClassVar[str] = ""  # What its curve counts.
    has_control: ClassVar[bool] = False  # The audit runs it again on the control, in the model's place.
    strengths: ClassVar[tuple[float, ...]] = (1.0,)  # It runs with each, and the best counts.
    uses_unauthorized: ClassVar[bool] = True  # If so, it runs once for each unauthorized domain.
    disguises: ClassVar[bool] = False  # It changes only unauthorized images, and leaves authorized ones to the model.
    most_test_images: ClassVar[int] = 500  # Of each unauthorized domain. An audit has no more.

    def run(self, attacker: Attacker) -> Iterator[tuple[int, Classify]]:
        """Each effort, with the classifier that it buys. That is scored at once, and the last one counts."""
        raise NotImplementedError(f"{self.name} must define run")

    @classmethod
    def info(cls) -> AttackInfo:
        return AttackInfo(access=cls.access, title=cls.title, effort=cls.effort, about=cls.summary())


class RetrainingAttack(Attack, Algorithm):
    """It is written as a method is: `prepare` gets the Attacker, and `losses` and `update` a Step."""

    access = "weights"
    effort = "steps"
    has_control = True
    strengths = (0.1, 1.0, 10.0)  # Multiples of the learning rate, so that no lock stands by its weights' scale.
    share_of_steps: ClassVar[float] = 1.0

    def learning(self, network: Network) -> nn.Module:
        """The layers that it trains."""
        return network.trainable()

    def run(self, attacker: Attacker) -> Iterator[tuple[int, Classify]]:
        yield 0, attacker.classify
        network, usual, state = attacker.network, attacker.weights.schedule, self.prepare(attacker)
        schedule = Schedule(math.ceil(self.share_of_steps * usual.steps), attacker.strength * usual.learning_rate)
        trainer = Trainer(network.trainable(), schedule, attacker.sampler, self.update, state, self.learning(network))
        for done in range(1, schedule.steps + 1):
            trainer.advance()
            attacker.progress(done, schedule.steps)
            if done in {max(1, schedule.steps >> halvings) for halvings in range(_HALVINGS + 1)}:
                yield done, attacker.classify
