from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from domainlock.locking.seal import Restyled, Seal, Spliced

if TYPE_CHECKING:
    from torch import Tensor

    from domainlock.training.side_by_side import LockStep

_SILENCE_RAMP = 0.2  # Share of the steps.


def silence_loss(authorized_embedding: Tensor, negative_embedding: Tensor) -> Tensor:
    """The negatives' share of the last hidden layer's activity.

    Flat class outputs still have a largest one, but units that are off leave nothing to read. As a share, it
    gains nothing by switching the layer off for authorized images too.
    """
    authorized, negative = authorized_embedding.abs().mean(), negative_embedding.abs().mean()
    return negative / (authorized + negative + 1e-6)


class SealTargeted(Seal):
    """Seal that also learns to refuse unlabelled images of the unauthorized domains."""

    name = "seal-targeted"
    title = "Seal, targeted"
    trains_on_unauthorized = True

    # Made-up negatives use up part of the refusal rate, which lets more of a near domain through.
    restyled: Restyled = 0.02
    spliced: Spliced = 0.0
    strength: float = Field(1.0, gt=0, description="Weight of the unauthorized images.")
    silence: float = Field(6.0, ge=0, description="How hard the last hidden layer is switched off on those images.")

    def _more_terms(self, step: LockStep, embeddings: Sequence[Tensor]) -> dict[str, Tensor]:
        risen = min(1.0, (step.number - self.shared_steps(step.total)) / (_SILENCE_RAMP * step.total))
        return {"silence": self.silence * risen * silence_loss(*embeddings[:2])}

    def _negatives(self, step: LockStep, authorized: Tensor) -> dict[str, tuple[float, Tensor]]:
        assert step.data.unauthorized is not None
        seen = step.pick(step.data.unauthorized, "unauthorized", len(authorized) // 2)
        return {"unauthorized": (self.strength, seen.inputs)} | super()._negatives(step, authorized)

    def _restyled(self, step: LockStep, batch_size: int) -> Tensor:
        return step.pick(step.state.restyled, "restyled", max(1, batch_size // 4)).inputs
