"""What an attack has to work with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from torch import Tensor

from domainlock.errors import ConfigError
from domainlock.models.heads import Output
from domainlock.models.inference import predict
from domainlock.models.network import Network
from domainlock.progress import Progress
from domainlock.training.batches import Pool, Sampler, first_of_each_class
from domainlock.training.optimiser import Schedule

REFUSED = -1


class Sample(NamedTuple):
    images: Tensor  # uint8 (n, size, size, 3), on the host.
    labels: Tensor

    def pick(self, rows: Tensor | slice) -> "Sample":
        return Sample(self.images[rows], self.labels[rows])

    def few_of_each_class(self, count: int) -> "Sample":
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

    def ranking(self, images: Tensor) -> Tensor:
        """That network's first answer and its runner-up. -> (n, 2)"""
        return self.predict(images, lambda output: output.logits.topk(2).indices).long()

    def classify(self, images: Tensor) -> Tensor:
        return self.ranking(images)[:, 0]

    def pool(self, sample: Sample) -> Pool:
        """To draw batches from."""
        return Pool(self.weights.encode(sample.images), sample.labels.to(self.sampler.device.where))
