from typing import TYPE_CHECKING, Any

from pydantic import Field

from domainlock.inheriting.losses import merge_negatives
from domainlock.inheriting.method import AdaptMethod
from domainlock.training.losses import label_loss
from domainlock.training.method import Losses

if TYPE_CHECKING:
    from domainlock.inheriting.client import Client
    from domainlock.training.trainer import Step

# A large target is labelled in parts, so that time grows no faster than it does. The network answers for the rest.
_IMAGES_PER_CLASS, _SMALLEST_PART, _LARGEST_PART = 60, 1000, 4000
_MOST_PARTS = 8

_LIKENESS = (
    "An image is unknown if it is less like its class than this, where the most alike have 1. "
    "By default, the vendor's file sets it."
)
_MINGLING = (
    "How far an unknown group may mingle with known images before it needs more evidence. "
    "Use 1 if the target surely holds unknown classes, and few are found."
)


class Regroup(AdaptMethod):
    """Our method: finds the known classes, and any unknown groups, among the target's own neighbours."""

    name = "regroup"
    title = "Regroup"

    likeness: float | None = Field(None, gt=0, lt=1, description=_LIKENESS)
    mingling: float = Field(0, ge=0, le=1, description=_MINGLING)

    def prepare(self, client: Client) -> dict[str, Any]:
        import torch

        from domainlock.inheriting.doubts import doubts_about
        from domainlock.inheriting.regrouping import regroup

        head = client.head
        size = min(_LARGEST_PART, max(_SMALLEST_PART, _IMAGES_PER_CLASS * head.classes))
        features, likeness = client.features[: _MOST_PARTS * size], self.likeness or float(head.likeness)
        source = head.prototypes.cpu(), head.variation.cpu()
        with torch.no_grad():
            parts = [
                regroup(part.cpu(), *source, likeness, self.mingling, (head(part).argmax(1) >= head.classes).cpu())
                for part in features.tensor_split(max(1, round(len(features) / size)))
            ]
        labels = torch.cat([part.labels for part in parts]).to(features.device)
        return {
            "pool": client.pool(labels, torch.arange(len(labels), device=labels.device)),
            "classes": head.classes,
            "pseudo_labels": int((labels < head.classes).sum()),
            "doubts": doubts_about(parts, client.class_names),
        }

    def losses(self, step: Step) -> Losses:
        (logits,) = step.logits(batch := step.draw(step.state.pool, "all"))
        return Losses({"pseudo-label": label_loss(merge_negatives(logits, step.state.classes), batch.labels).mean()})
