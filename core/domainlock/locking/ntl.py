from typing import TYPE_CHECKING

from pydantic import Field

from domainlock.locking.losses import capped_divergence, squared_mmd
from domainlock.training.losses import Losses
from domainlock.training.method import Method

if TYPE_CHECKING:
    from domainlock.training.batches import Batch
    from domainlock.training.side_by_side import LockStep


class Ntl(Method):
    """Needs labelled unauthorized images: raises their loss, and pushes their features away.

    Wang et al., "Non-Transferable Learning" (ICLR 2022): L = KL_s − min(1, α·KL_t) · min(1, α′·MMD²), where KL
    is cross-entropy over the number of classes. Here L is multiplied by that number, which Adam does not notice.
    """

    name = "ntl"
    title = "NTL"
    trains_on_unauthorized = True
    reads_unauthorized_labels = True

    loss_weight: float = Field(0.1, gt=0, title="Loss weight (α)", description="Scales the loss that is raised.")
    distance_weight: float = Field(0.1, gt=0, title="Distance weight (α′)", description="Scales the MMD.")

    def losses(self, step: LockStep) -> Losses:
        import torch

        source, target = step.authorized(), self._target(step)
        output = step.read(torch.cat([source.inputs, target.inputs]))
        logits, target_logits = output.logits.chunk(2)
        distance = (self.distance_weight * squared_mmd(*output.embedding.chunk(2))).clamp(max=1)
        lock = -capped_divergence(target_logits, target.labels, self.loss_weight) * distance
        return Losses({"supervised": step.supervised_loss(logits, source.labels), "lock": lock})

    def _target(self, step: LockStep) -> Batch:
        return step.unauthorized()
