"""A locking method of your own.

domainlock lock --plugin examples/own_method.py --method shrug --source mnist-5k --unauthorized printed-digits
"""

import torch
from pydantic import Field

from domainlock import Losses, Method


class Shrug(Method):
    """Learns to guess on unlabelled images of the unauthorized domains."""

    name = "shrug"
    title = "Shrug"
    trains_on_unauthorized = True

    strength: float = Field(1.0, gt=0, description="Weight of the guessing loss.")

    def losses(self, step) -> Losses:
        source, target = step.authorized(), step.unauthorized()
        source_logits, target_logits = step.logits(source, target)
        guess = torch.full_like(target_logits, 1 / target_logits.shape[1])
        shrug = torch.nn.functional.kl_div(target_logits.log_softmax(1), guess, reduction="batchmean")
        return Losses({"supervised": step.supervised_loss(source_logits, source.labels), "lock": self.strength * shrug})
