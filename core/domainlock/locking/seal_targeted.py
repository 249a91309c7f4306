from typing import TYPE_CHECKING

from pydantic import Field

from domainlock.locking.seal import Seal

if TYPE_CHECKING:
    from torch import Tensor

    from domainlock.training.batches import Batch
    from domainlock.training.side_by_side import LockStep

_BUDGET_IF_FROZEN = 0.005


class SealTargeted(Seal):
    """Seal that also learns to fall silent on unlabelled images of the unauthorized domains."""

    name = "seal-targeted"
    title = "Seal, targeted"
    trains_on_unauthorized = True

    strength: float = Field(4.0, gt=0, description="Weight of each unauthorized image, where a made-up one has 1.")

    def _negatives(self, step: LockStep, count: int) -> list[Batch]:
        assert step.data.unauthorized is not None
        seen = step.pick(step.data.unauthorized, "unauthorized", _seen_count(step))
        inputs = step.sampler.augmented(seen.inputs, "unauthorized", step.number)
        if step.data.frozen and step.data.honest:  # Or an honest change would come to mean "authorized".
            inputs = step.data.honest.applied(step, "unauthorized", inputs, seen.rows)
        return [seen._replace(inputs=inputs), *super()._negatives(step, count // 3)]

    def _budget(self, step: LockStep) -> float:
        """A head learns both domains' images by heart, so new authorized ones pay several times what these do."""
        return _BUDGET_IF_FROZEN if step.data.frozen else super()._budget(step)

    def _weights(self, step: LockStep, sureness: Tensor) -> Tensor:
        """The unauthorized images count whatever the critic thinks of them."""
        weights = sureness.clone()
        weights[: _seen_count(step)] = self.strength
        return weights


def _seen_count(step: LockStep) -> int:
    return max(1, step.sampler.batch_size // 2)
