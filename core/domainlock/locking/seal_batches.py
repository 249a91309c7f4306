"""What `seal` trains on: the images that it makes once, and in each step authorized inputs and negatives."""

from typing import Any

import torch
from torch import Tensor

from domainlock.locking.resaving import resave, resave_all
from domainlock.locking.restyling import contentless, restyle
from domainlock.models.backbone import Rewrite
from domainlock.training.batches import Pool
from domainlock.training.side_by_side import LockStep, TrainingData

_RESTYLINGS_PER_IMAGE = 6
_RESAVED_IF_FROZEN = 192
# In multiples of what one re-saving does. Among images, a draw below zero leaves the image as it is.
_IMAGE_RESAVING = (-1.0, 1.2)
_FEATURE_RESAVING = (-3.0, 3.0)
# Shares of the way from an image's features to its restyled copy's.
_TOWARDS, _AWAY = (0.1, 1.0), (-1.0, -0.3)


def make_images(data: TrainingData, with_restyled: bool) -> dict[str, Any]:
    """Pools of negatives, each restyled image's parent, and inputs from before and after re-saving."""
    progress, made = data.begin("Making negatives"), dict[str, Any]()
    sample = slice(_RESAVED_IF_FROZEN)
    resaved = [resave_all(data.images[sample] if data.frozen else data.images, progress, data.file_side)]
    if with_restyled:
        count = min(data.most_images, _RESTYLINGS_PER_IMAGE * len(data.images))
        images, parents = restyle(data.images, count, progress)
        if data.frozen:
            resaved.append(resave_all(images[sample], progress))
        else:  # Or the marks of re-saving would come to mean "authorized".
            images[::2] = resave(images[::2], progress)
        made |= {"restyled": data.pool(images, name="restyled"), "parents": parents.to(data.device.where)}
    made["contentless"] = data.pool(contentless(data.images.shape[1]), name="contentless")
    after = [data.encode(images, "re-saved") for images in resaved]
    if not data.frozen:
        return made | {"resaved": Pool(after[0], data.authorized.labels)}
    before = [pool.inputs[sample] for pool in (data.authorized, made.get("restyled")) if pool]
    return made | {"resavings": (torch.cat(before), torch.cat([rows[:] for rows in after]))}


def faintly_restyled(step: LockStep, count: int) -> Tensor:
    """Features moved part of the way towards their restyled copies' or, for a third of them, the other way.

    Far-off negatives alone would leave a margin around the source, in which near domains are accepted. The other
    way lie looks that no filter makes: a cartoon moved away from flat colour is more like a photograph.
    """
    batch, away = step.pick(step.state.restyled, "restyled", count), count // 3
    shares = torch.cat([step.uniform("towards", *_TOWARDS, count - away, 1), step.uniform("away", *_AWAY, away, 1)])
    return step.data.authorized.inputs[step.state.parents[batch.rows]].lerp(batch.inputs, shares)


def resaved_images(step: LockStep, images: Tensor, rows: Tensor) -> Tensor:
    """About half of these authorized images are moved towards their re-saved copies."""
    amounts = step.uniform("resaving", *_IMAGE_RESAVING, len(rows), 1, 1, 1).clamp(min=0)
    return images.float().lerp(step.state.resaved.inputs[rows].float(), amounts)


def resaved_features(step: LockStep, features: Tensor) -> Tensor:
    """Re-saving moves features alike, so the moves of a few images, in many styles, serve for any."""
    before, after = step.state.resavings
    rows = step.sampler.rows(len(after), "re-saved", step.number, len(features))
    return features.addcmul(after[rows] - before[rows], step.uniform("resaving", *_FEATURE_RESAVING, len(rows), 1))


def splicing(step: LockStep, count: int) -> Rewrite:
    """At the deepest stage, each of the last `count` rows takes half its channels from another image."""

    def rewrite(stages_left: int, activations: Tensor) -> Tensor | None:
        if stages_left:
            return None
        own, others = activations[-count:], activations[count : 2 * count]
        kept = step.uniform("splicing", -1, 1, count, *[1] * (own.ndim - 2), own.shape[-1]) > 0
        return torch.cat([activations[:-count], own.where(kept, others)])

    return rewrite
