"""A rough guess at how long a run takes, for before it starts."""

from domainlock.evaluation.records import Plan
from domainlock.models.architecture import COMPACT_CNN, SMALL_CNN

# Seconds for one forward pass over a megapixel, on two cores with bfloat16 instructions.
_SECONDS_PER_MEGAPIXEL = {
    SMALL_CNN: 0.03,
    COMPACT_CNN: 0.035,
    "vgg11": 0.6,
    "vgg16": 0.9,
    "resnet18": 0.16,
    "resnet50": 0.31,
    "vit_small_patch14_dinov2": 0.5,
}
_SECONDS_PER_HEAD_PASS = 1e-5
_PASSES_PER_STEP = 9  # About three batches, each forward and backward.
_MADE_IMAGES = 1600  # Negatives and re-saved copies, each of which passes through a frozen backbone.
_SECONDS_TO_START = 4


def seconds_on_two_cores(plan: Plan, images: int, makes_images: bool) -> float | None:
    """None for a backbone of unknown cost."""
    rate = _SECONDS_PER_MEGAPIXEL.get(plan.backbone.split(".")[0])
    if rate is None:
        return None
    one_pass = rate * plan.image_size**2 / 1e6
    images += _MADE_IMAGES * makes_images
    training_pass = _SECONDS_PER_HEAD_PASS if plan.frozen else one_pass
    return _SECONDS_TO_START + images * one_pass + plan.steps * plan.batch_size * _PASSES_PER_STEP * training_pass
