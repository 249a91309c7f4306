from typing import TYPE_CHECKING, Any

from pydantic import Field

from domainlock.training.losses import Losses
from domainlock.training.method import Method, WarmUp

if TYPE_CHECKING:
    from torch import Tensor

    from domainlock.training.batches import Batch
    from domainlock.training.side_by_side import LockStep, TrainingData

_RAMP = 0.1  # Share of the steps.
_BUDGET = 0.02  # The share of authorized training images that the lock may turn to the decoy class.
_LEAST_PRESSURE, _FIRST_PRESSURE, _MOST_PRESSURE = 0.1, 0.3, 2.0
_SILENT_SHARE = 0.05  # Of the authorized images' activity.
_CRITIC_WEIGHT, _CRITIC_RATE, _SURE = 0.5, 6e-3, 0.0
_CONTENTLESS = 2  # In each batch.


def decoy_loss(logits: Tensor, decoy: Tensor) -> Tensor:
    """Cross-entropy of each row against half the decoy class and half a uniform guess. (n, C), (1,) -> (n,)"""
    shares = logits.log_softmax(1)
    return -(shares.index_select(1, decoy)[:, 0] + shares.mean(1)) / 2


def silence_loss(embedding: Tensor, authorized_embedding: Tensor) -> Tensor:
    """Zero where the last hidden layer is off, so that nothing is left to read in it. (n, width), (m, width) -> (n,)

    It is measured against the authorized images' activity, and so gains nothing by switching the layer off for all.
    """
    return (embedding.abs().mean(1) / (_SILENT_SHARE * authorized_embedding.abs().mean() + 1e-6)).log1p()


def dependence_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """The mean cosine between the centred logits of two rows of one class, if it is above zero.

    However flat the outputs are, it stays high while any rereading of them would tell the class.
    """
    centred = logits - logits.mean(0)
    centred = centred - centred.mean(1, keepdim=True)
    directions = centred / (centred.square().sum(1, keepdim=True) + 0.01).sqrt()
    pairs = ((labels[:, None] == labels) * weights[:, None] * weights * (labels >= 0)).triu(1)
    return ((directions @ directions.T * pairs).sum() / pairs.sum().clamp(min=0.5)).relu()


def critic_loss(authorized_scores: Tensor, negative_scores: Tensor) -> Tensor:
    """Logistic loss for "score the negatives high, and only them", with both sides weighted alike."""
    from torch.nn.functional import softplus

    return softplus(authorized_scores).mean() + softplus(-negative_scores).mean()


def decoyed_share(answers: Tensor, labels: Tensor, decoy: Tensor, classes: int) -> Tensor:
    """The share of images that wrongly get the decoy class, less what ordinary mistakes would give it."""
    wrong = answers != labels
    return (wrong & (answers == decoy)).float().mean() - (wrong & (answers != decoy)).float().mean() / (classes - 1)


def adjusted(pressure: Tensor, decoyed: Tensor, budget: float) -> Tensor:
    """The lock presses harder while it costs less than its budget, and gives way while it costs more."""
    return (pressure * (budget - decoyed).exp()).clamp(_LEAST_PRESSURE, _MOST_PRESSURE)


class Seal(Method):
    """Needs only authorized images: learns to fall silent on restyled copies of them.

    L = CE(f(x), y) + decoy loss + silence loss + dependence loss, each of the last three on negatives. A linear critic
    learns to tell those from authorized images, and a negative counts as far as the critic is sure of it: some
    restylings look authorized, and would cost the customer. The critic is no part of the model.
    """

    name = "seal"
    title = "Seal"
    makes_images = True

    decoy: float = Field(0.7, ge=0, description="How hard negatives are pushed to one fixed answer.")
    silence: float = Field(1.0, ge=0, description="How hard the last hidden layer is switched off on negatives.")
    independence: float = Field(2.0, ge=0, description="How hard the outputs on negatives are freed of their class.")
    warm_up: WarmUp = 0.05

    def shared_steps(self, steps: int) -> int:
        return int(self.warm_up * steps)

    def prepare(self, data: TrainingData) -> dict[str, Any]:
        import torch

        from domainlock.locking.negatives import make_contentless, make_negatives
        from domainlock.training.optimiser import AdamW

        made, critic = make_negatives(data) | make_contentless(data), torch.nn.Linear(data.width, 1)
        labels = data.authorized.labels
        rarest = labels.new_zeros(data.classes).index_add_(0, labels, torch.ones_like(labels)).argmin(0, keepdim=True)
        (learner := AdamW(critic.to(data.device.where), 0.0)).rate = _CRITIC_RATE
        return made | {
            "decoy": rarest,
            "pressure": torch.tensor(_FIRST_PRESSURE).to(data.device.where),
            "critic": critic,
            "learner": learner,
        }

    def update(self, step: LockStep) -> Losses:
        return step.minimise(self.losses(step), step.state.learner)

    def losses(self, step: LockStep) -> Losses:
        import torch

        from domainlock.locking.negatives import widened

        batch, negatives = step.authorized(), self._negatives(step, step.sampler.batch_size)
        inputs = widened(step, batch.inputs) if step.data.frozen else batch.inputs
        output, size = step.read(torch.cat([inputs, *(part.inputs for part in negatives)])), len(inputs)
        own, embedding = output.embedding.tensor_split([size])
        logits, labels = output.logits[size:], torch.cat([part.labels for part in negatives])
        own_scores, scores = step.state.critic(output.embedding)[:, 0].tensor_split([size])
        weights = self._weights(step, (2 * (scores.detach() - _SURE)).sigmoid())
        lock = {
            "decoy": self.decoy * (weights * decoy_loss(logits, step.state.decoy)).mean(),
            "silence": self.silence * (weights * silence_loss(embedding, own)).mean(),
            "dependence": self.independence * dependence_loss(logits, labels, weights),
            "critic": _CRITIC_WEIGHT * critic_loss(own_scores, scores),
        }
        state, risen = step.state, min(1.0, (step.number + 1 - self.shared_steps(step.total)) / (_RAMP * step.total))
        decoyed = decoyed_share(output.answers[:size], batch.labels, state.decoy, step.data.classes)
        state.pressure = adjusted(state.pressure, decoyed, self._budget(step))
        share = risen * state.pressure
        supervised = step.supervised_loss(output.logits[:size], batch.labels)
        return Losses({"supervised": supervised} | {name: share * term for name, term in lock.items()})

    def _negatives(self, step: LockStep, count: int) -> list[Batch]:
        from domainlock.locking.negatives import randomly_moved, restyled

        empty = step.pick(step.state.contentless, "empty", _CONTENTLESS)
        if step.data.frozen:
            return [restyled(step, max(1, count // 2)), randomly_moved(step, max(1, count // 2)), empty]
        return [restyled(step, max(1, 3 * count // 4)), empty]

    def _budget(self, step: LockStep) -> float:
        return _BUDGET

    def _weights(self, step: LockStep, sureness: Tensor) -> Tensor:
        """Of each negative, given how sure the critic is of it."""
        return sureness
