"""What `seal` trains on in one step: authorized inputs, and negatives of each kind."""

import torch
from torch import Tensor

from domainlock.models.backbone import Rewrite
from domainlock.training.step import Step

# In multiples of what one re-saving does. Among images, a draw below zero leaves the image as it is.
_IMAGE_RESAVING = (-1.0, 1.2)
_DESCRIPTION_RESAVING = (-3.0, 3.0)
# Shares of the way from an image's description to its restyled copy's.
_TOWARDS, _AWAY = (0.1, 1.0), (-1.0, -0.3)


def restyled(step: Step, count: int) -> Tensor:
    return step.sampler.pick(step.material.made["restyled"], "restyled", step.number, count).inputs


def faintly_restyled(step: Step, count: int) -> Tensor:
    """Descriptions moved part of the way towards their restyled copies' or, for a third of them, the other way.

    Far-off negatives alone would leave a margin around the source, in which near domains are accepted. The other
    way lie looks that no filter makes: a cartoon moved away from flat colour is more like a photograph.
    """
    batch, away = step.sampler.pick(step.material.made["restyled"], "restyled", step.number, count), count // 3
    shares = torch.cat([step.uniform("towards", *_TOWARDS, count - away, 1), step.uniform("away", *_AWAY, away, 1)])
    return step.material.authorized.inputs[batch.labels].lerp(batch.inputs, shares)


def resaved_images(step: Step, images: Tensor, rows: Tensor) -> Tensor:
    """About half of these authorized images are moved towards their re-saved copies."""
    amounts = step.uniform("resaving", *_IMAGE_RESAVING, len(rows), 1, 1, 1).clamp(min=0)
    return images.float().lerp(step.material.made["re-saved"].inputs[rows].float(), amounts)


def resaved_descriptions(step: Step, descriptions: Tensor) -> Tensor:
    """Re-saving moves descriptions alike, so the moves of a few images, in many styles, serve for any."""
    before, after = step.material.resavings
    rows = step.sampler.rows(len(after), "re-saved", step.number, len(descriptions))
    return descriptions.addcmul(
        after[rows] - before[rows], step.uniform("resaving", *_DESCRIPTION_RESAVING, len(rows), 1)
    )


def splicing(step: Step, count: int) -> Rewrite:
    """At the deepest style depth, each of the last `count` rows takes half its channels from another image."""

    def rewrite(depths_left: int, activations: Tensor) -> Tensor | None:
        if depths_left:
            return None
        own, others = activations[-count:], activations[count : 2 * count]
        kept = step.uniform("splicing", -1, 1, count, *[1] * (own.ndim - 2), own.shape[-1]) > 0
        return torch.cat([activations[:-count], own.where(kept, others)])

    return rewrite
