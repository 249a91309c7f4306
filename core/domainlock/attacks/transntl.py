from collections.abc import Sequence
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, cross_entropy

from domainlock.attacks.attack import Attacker, RetrainingAttack
from domainlock.training.augment import as_images
from domainlock.training.losses import Losses
from domainlock.training.trainer import Step

_NOISE = 0.2


def perturbations(images: Tensor) -> list[Tensor]:
    """Added noise, multiplied noise, and a 5×5 blur."""
    values = images.float()
    blurred = avg_pool2d(values.permute(0, 3, 1, 2), 5, 1, 2, count_include_pad=False).permute(0, 2, 3, 1)
    noisy = values + 255 * _NOISE * torch.randn_like(values), values * (1 + _NOISE * torch.randn_like(values))
    return [as_images(changed) for changed in (*noisy, blurred)]


def worst_disagreement(logits: Tensor, perturbed: Sequence[Tensor]) -> Tensor:
    """The largest, over the groups, of KL(clean ‖ perturbed)."""
    clean = logits.detach().log_softmax(1)
    return torch.stack([(clean.exp() * (clean - other.log_softmax(1))).sum(1).mean() for other in perturbed]).amax()


class TransNtl(RetrainingAttack):
    """Train on that tenth, asking for equal answers on noisy and blurred copies.

    Hong et al., "Your Transferability Barrier is Fragile" (CVPR 2024). Each step is sharpness-aware: its gradient is
    taken a little way uphill.
    """

    name, title, uses_unauthorized = "transntl", "TransNTL", False

    consistency_weight: float = Field(0.1, ge=0, description="Weight of the worst disagreement.")
    sharpness_radius: float = Field(0.05, ge=0, description="How far uphill each gradient is taken.")

    def prepare(self, attacker: Attacker) -> dict[str, Any]:
        groups = zip(*map(perturbations, attacker.authorized.images.split(64)), strict=True)
        perturbed = [attacker.weights.encode(torch.cat(group)) for group in groups]
        return {"labelled": attacker.pool(attacker.authorized), "perturbed": perturbed}

    def losses(self, step: Step) -> Losses:
        batch = step.pick(step.state.labelled, "audit", step.sampler.batch_size // 2)
        copies = [batch._replace(inputs=group[batch.rows]) for group in step.state.perturbed]
        logits, *others = step.logits(batch, *copies)
        supervised, disagreement = cross_entropy(logits, batch.labels), worst_disagreement(logits, others)
        return Losses({"supervised": supervised, "consistency": self.consistency_weight * disagreement})

    def update(self, step: Step) -> Losses:
        weights = list(step.module.parameters())
        slopes = torch.autograd.grad(self.losses(step).total(), weights, materialize_grads=True)
        reach = self.sharpness_radius / (nn.utils.get_total_norm(slopes) + 1e-12)
        _move(weights, slopes, reach)
        step.backward(losses := self.losses(step))
        _move(weights, slopes, -reach)
        step.descend()
        return losses


@torch.no_grad()
def _move(weights: Sequence[Tensor], slopes: Sequence[Tensor], reach: Tensor) -> None:
    for weight, slope in zip(weights, slopes, strict=True):
        weight.addcmul_(slope, reach)
