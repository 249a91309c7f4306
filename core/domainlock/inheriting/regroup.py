from typing import TYPE_CHECKING, Any

from pydantic import Field

from domainlock.inheriting.losses import merge_negatives
from domainlock.inheriting.method import AdaptMethod
from domainlock.training.losses import label_loss
from domainlock.training.method import Losses

if TYPE_CHECKING:
    from domainlock.inheriting.client import Client
    from domainlock.training.trainer import Step

# The neighbour graph costs the square of this. The trained network answers for the other images.
_MOST_IMAGES = 4000


_MINGLING = (
    "A group is unknown only if at most this share of its neighbours lie outside it. "
    "Use 1 if the target surely holds unknown classes, and few are found."
)


class Regroup(AdaptMethod):
    """Our method: finds the known classes, and any unknown groups, among the target's own neighbours."""

    name = "regroup"
    title = "Regroup"

    likeness: float = Field(
        0.75, gt=0, lt=1, description="An image may be unknown if it is less like its class than this. The core is 1."
    )
    mingling: float = Field(0.15, ge=0, le=1, description=_MINGLING)

    def prepare(self, client: Client) -> dict[str, Any]:
        import torch

        from domainlock.inheriting.regrouping import regroup

        head = client.head
        features = client.features[:_MOST_IMAGES]
        labels = regroup(features.cpu(), head.prototypes.cpu(), self.likeness, self.mingling).to(features.device)
        pool = client.pool(labels, torch.arange(len(labels), device=labels.device))
        return {"pool": pool, "classes": head.classes, "pseudo_labels": int((labels < head.classes).sum())}

    def losses(self, step: Step) -> Losses:
        (logits,) = step.logits(batch := step.draw(step.state.pool, "all"))
        return Losses({"pseudo-label": label_loss(merge_negatives(logits, step.state.classes), batch.labels).mean()})
