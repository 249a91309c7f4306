from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from domainlock.locking.seal import Seal

if TYPE_CHECKING:
    from torch import Tensor

    from domainlock.training.step import Step


class SealTargeted(Seal):
    """Seal that also learns to refuse unlabelled images of the unauthorized domains."""

    name = "seal-targeted"
    title = "Seal, targeted"
    trains_on_unauthorized = True

    # Made-up negatives use up part of the refusal rate, which lets more of a near domain through.
    restyled: float = Field(
        0.02, ge=0, title="Restyled images", description="Weight of negatives made by changing an image's look."
    )
    spliced: float = Field(
        0.0, ge=0, title="Spliced features", description="Weight of negatives made from two images' features."
    )
    strength: float = Field(1.0, gt=0, title="Strength", description="Weight of the unauthorized images.")

    def _negatives(self, step: Step, authorized: Tensor) -> dict[str, tuple[float, Tensor]]:
        assert step.material.unauthorized is not None
        seen = step.sampler.pick(step.material.unauthorized, "unauthorized", step.number, len(authorized) // 2)
        return {"unauthorized": (self.strength, seen.inputs)} | super()._negatives(step, authorized)

    def _restyled(self, step: Step, batch_size: int) -> Tensor:
        from domainlock.locking.seal_batches import restyled

        return restyled(step, max(1, batch_size // 4))
