"""Probes that train the layers that hold a lock. Each yields after every step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot

from domainlock.models.heads import LockHead, StyleHead
from domainlock.models.network import Network, read
from domainlock.training.batches import Pool, Sampler
from domainlock.training.inference import as_input, in_batches
from domainlock.training.learner import Learner, Schedule

_CONSISTENCY_WEIGHT, _SHARPNESS_RADIUS = 0.1, 0.05
_PSEUDO_LABEL_WEIGHT, _STEPS_PER_PSEUDO_LABELLING = 0.3, 50


def last_layer(network: Network) -> nn.Linear:
    head = network.head
    assert isinstance(head, LockHead)
    return head.output if isinstance(head, StyleHead) else head


def worst_disagreement(logits: Tensor, perturbed: Sequence[Tensor]) -> Tensor:
    """TransNTL's term: the largest, over the groups, of KL(clean ‖ perturbed)."""
    clean = logits.detach().log_softmax(1)
    return torch.stack([(clean.exp() * (clean - other.log_softmax(1))).sum(1).mean() for other in perturbed]).amax()


def information_loss(logits: Tensor) -> Tensor:
    """SHOT's term: the mean entropy, less the entropy of the mean."""
    shares = logits.softmax(1)
    mean = shares.mean(0)
    return -(shares * logits.log_softmax(1)).sum(1).mean() + (mean * (mean + 1e-6).log()).sum()


def centroid_labels(embedding: Tensor, logits: Tensor) -> Tensor:
    """SHOT's pseudo-labels: the nearest class centre by cosine, estimated twice."""
    rows, shares = normalize(embedding), logits.softmax(1)
    for _ in range(2):
        labels = (rows @ normalize(shares.T @ rows).T).argmax(1)
        shares = one_hot(labels, logits.shape[1]).float()
    return labels


@dataclass(frozen=True)
class Retraining:
    network: Network  # It is changed.
    sampler: Sampler
    schedule: Schedule

    def fine_tune(self, labelled: Pool) -> Iterator[int]:
        learner = self._learner(self.network.trainable())
        for step in range(self.schedule.steps):
            batch = self.sampler.draw(labelled, "audit", step)
            learner.descend(cross_entropy(self._logits(batch.inputs), batch.labels), self.schedule.rate_at(step))
            yield step + 1

    def transntl(self, labelled: Pool, perturbed: Sequence[Tensor]) -> Iterator[int]:
        """Hong et al. (CVPR 2024). Each step is sharpness-aware: its gradient is taken a little way uphill."""
        learner, weights = self._learner(self.network.trainable()), list(self.network.trainable().parameters())

        def loss(inputs: Tensor, labels: Tensor) -> Tensor:
            logits, *others = self._logits(inputs).chunk(1 + len(perturbed))
            return cross_entropy(logits, labels) + _CONSISTENCY_WEIGHT * worst_disagreement(logits, others)

        for step in range(self.schedule.steps):
            batch = self.sampler.pick(labelled, "audit", step, self.sampler.batch_size // 2)
            inputs = torch.cat([batch.inputs, *(group[batch.rows] for group in perturbed)])
            slopes = torch.autograd.grad(loss(inputs, batch.labels), weights, materialize_grads=True)
            reach = _SHARPNESS_RADIUS / (nn.utils.get_total_norm(slopes) + 1e-12)
            _move(weights, slopes, reach)
            learner.backward(loss(inputs, batch.labels))
            _move(weights, slopes, -reach)
            learner.apply_gradients(self.schedule.rate_at(step))
            yield step + 1

    def shot(self, unlabelled: Tensor) -> Iterator[int]:
        """Liang et al. (ICML 2020)."""
        head = self.network.head
        learner = self._learner(head.hidden if isinstance(head, StyleHead) else self.network.backbone)
        for step in range(self.schedule.steps):
            if step % _STEPS_PER_PSEUDO_LABELLING == 0:
                pool = Pool(unlabelled, self._pseudo_labels(unlabelled))
            batch = self.sampler.draw(pool, "audit", step)
            logits = self._logits(batch.inputs)
            loss = information_loss(logits) + _PSEUDO_LABEL_WEIGHT * cross_entropy(logits, batch.labels)
            learner.descend(loss, self.schedule.rate_at(step))
            yield step + 1

    def _pseudo_labels(self, inputs: Tensor) -> Tensor:
        module, classes = self.network.trainable().eval(), self.network.architecture.classes
        outputs = in_batches(lambda part: torch.cat(read(module, part)[:2], dim=1), inputs, self.sampler.device)
        return centroid_labels(outputs[:, :-classes], outputs[:, -classes:])

    def _learner(self, module: nn.Module) -> Learner:
        return Learner(module, self.sampler.device, self.schedule.weight_decay)

    def _logits(self, inputs: Tensor) -> Tensor:
        with self.sampler.device.autocast():
            return read(self.network.trainable().train(), as_input(inputs)).logits


@torch.no_grad()
def _move(weights: Sequence[Tensor], slopes: Sequence[Tensor], reach: Tensor) -> None:
    for weight, slope in zip(weights, slopes, strict=True):
        weight.addcmul_(slope, reach)
