from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from domainlock.training.losses import Losses
from domainlock.training.method import Method, WarmUp

if TYPE_CHECKING:
    from torch import Tensor

    from domainlock.training.side_by_side import LockStep, TrainingData

_CONTENTLESS_WEIGHT = 0.02
# A backbone that trains must also learn to see style, which a pretrained one already does.
_RESTYLED_FACTOR_UNLESS_FROZEN = 5
# At that weight the classes suffer. So the lock eases off over this part of the run, to this share of its weight.
_EASING, _EASED_SHARE = (0.45, 0.65), 0.1


Restyled = Annotated[float, Field(ge=0, title="Restyled images", description="Weight of images in another look.")]
Spliced = Annotated[float, Field(ge=0, title="Spliced features", description="Weight of two images' mixed features.")]


def refusal_loss(authorized_refusals: Tensor, negative_refusals: Tensor) -> Tensor:
    """Logistic loss for "refuse the negatives, and only them", with both sides weighted alike."""
    from torch.nn.functional import softplus

    return softplus(authorized_refusals).mean() + softplus(-negative_refusals).mean()


def forgetting_loss(logits: Tensor) -> Tensor:
    """Divergence of the answers from a uniform guess: KL(uniform ‖ softmax). (n, C) -> ()"""
    return -(logits.log_softmax(1) + math.log(logits.shape[1])).mean()


def easing(progress: float) -> float:
    start, end = _EASING
    return max(_EASED_SHARE, min(1.0, (end - progress) / (end - start)))


class Seal(Method):
    """Needs only authorized images: learns to refuse restyled and spliced copies of them.

    L = CE(f(x), y) + Σ over the kinds of negative of weight · refusal loss + weight · forgetting loss.
    """

    name = "seal"
    title = "Seal"
    refuses = True
    makes_images = True

    restyled: Restyled = 0.3
    spliced: Spliced = 0.15
    forgetting: float = Field(0.06, ge=0, description="How hard the class outputs are pushed to a guess on negatives.")
    warm_up: WarmUp = 0.1

    def shared_steps(self, steps: int) -> int:
        return int(self.warm_up * steps)

    def prepare(self, data: TrainingData) -> dict[str, Any]:
        from domainlock.locking.seal_batches import make_images

        return make_images(data, self.restyled > 0)

    def tolerated_changes(self, state: Any) -> Sequence[Tensor]:
        return getattr(state, "resavings", ())

    def losses(self, step: LockStep) -> Losses:
        import torch

        from domainlock.locking.seal_batches import resaved_features, resaved_images, splicing

        batch = step.pick(step.data.authorized, "first")
        authorized = batch.inputs if step.data.frozen else resaved_images(step, batch.inputs, batch.rows)
        negatives = self._negatives(step, authorized)
        groups = [authorized, *(inputs for _, inputs in negatives.values())]
        sizes, inputs = [len(group) for group in groups], torch.cat(groups)
        inputs = resaved_features(step, inputs) if step.data.frozen else inputs
        rewrite = splicing(step, sizes[-1]) if self.spliced else None
        output = step.read(step.sampler.augmented(inputs, "first", step.number), rewrite)
        pressure = 1.0 if step.data.frozen else easing(step.number / step.total)
        own, *refusals = output.refusals.split(sizes)
        terms = {"supervised": step.supervised_loss(output.logits[: sizes[0]], batch.labels)}
        for (kind, (weight, _)), scores in zip(negatives.items(), refusals, strict=True):
            terms[kind] = pressure * weight * refusal_loss(own, scores)
        terms["forgetting"] = pressure * self.forgetting * forgetting_loss(output.logits[sizes[0] :])
        return Losses(terms | self._more_terms(step, output.embedding.split(sizes)))

    def _more_terms(self, step: LockStep, embeddings: Sequence[Tensor]) -> dict[str, Tensor]:
        """Given the embedding of the authorized inputs, and of each kind of negative."""
        return {}

    def _negatives(self, step: LockStep, authorized: Tensor) -> dict[str, tuple[float, Tensor]]:
        """Each kind's weight and inputs. Those to be spliced come last, and are still plain copies."""
        size, empty = len(authorized), step.pick(step.state.contentless, "empty", 2)
        negatives = {"contentless": (_CONTENTLESS_WEIGHT, empty.inputs)}
        if self.restyled:
            weight = self.restyled * (1 if step.data.frozen else _RESTYLED_FACTOR_UNLESS_FROZEN)
            negatives["restyled"] = (weight, self._restyled(step, size))
        if self.spliced:
            negatives["spliced"] = (self.spliced, authorized[: max(1, size // 4)])
        return negatives

    def _restyled(self, step: LockStep, batch_size: int) -> Tensor:
        from domainlock.locking.seal_batches import faintly_restyled

        if step.data.frozen:
            return faintly_restyled(step, 3 * batch_size // 4)
        return step.pick(step.state.restyled, "restyled").inputs  # A blend of two pictures would look like neither.
