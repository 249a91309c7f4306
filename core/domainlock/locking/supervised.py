from __future__ import annotations

from typing import TYPE_CHECKING

from domainlock.training.method import Losses, Method

if TYPE_CHECKING:
    from domainlock.training.step import Step


class Supervised(Method):
    """Ordinary training, with no lock in the weights. Every run's baseline."""

    name = "supervised"
    title = "No lock"

    def shared_steps(self, steps: int) -> int:
        return steps

    def losses(self, step: Step) -> Losses:
        batch = step.authorized()
        (logits,) = step.logits(batch)
        return Losses({"supervised": step.supervised_loss(logits, batch.labels)})
