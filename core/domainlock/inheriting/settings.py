"""The vendor's settings for its second step, which load without torch."""

from typing import ClassVar, Literal

from pydantic import Field

from domainlock.inheriting.method import AugmentedCopies, LearningRate, Steps
from domainlock.models.architecture import DINOV2
from domainlock.training.method import Named

NegativeKind = Literal["splice", "interpolate", "suppress"]

_NEGATIVE_CLASSES_PER_CLASS = 4.5
_TURNS = "A backbone that trains also learns to tell turned images apart, which keeps its features general."


class VendorSettings(Named):
    """Learns the known classes, and learns to call negatives unknown."""

    name = "vendor"
    title = "Vendor"
    paper_settings: ClassVar[dict[str, object]] = {"turned_images": False, "augmented_copies": 2}

    negatives: NegativeKind = "splice"
    splice_percent: float = Field(
        15, gt=0, le=100, title="Activations changed, % (d)", description="The strongest are swapped or suppressed."
    )
    negative_count: int = Field(20_000, ge=1, le=200_000, title="Negatives", description="How many are made.")
    negative_classes: int | None = Field(
        None, ge=1, le=10_000, title="Negative classes (K)", description="Clusters of negatives; 4.5 for each class."
    )
    negative_weight: float = Field(0.2, gt=0, title="Negatives' weight", description="Their weight in the loss.")
    negative_steps: Steps | None = Field(None, title="Steps with negatives", description="Steps after pre-training.")
    negative_learning_rate: LearningRate | None = Field(None, title="Rate with negatives", description="Adam's peak.")
    augmented_copies: AugmentedCopies = 0
    turned_images: bool = Field(True, description=_TURNS)

    def negative_classes_for(self, classes: int) -> int:
        return min(self.negative_classes or round(_NEGATIVE_CLASSES_PER_CLASS * classes), self.negative_count)

    def negative_schedule(self, classes: int, frozen: bool) -> tuple[int, float]:
        """Steps and rate. A backbone that has learned the source is sure of everything, and needs more of both."""
        steps, rate = (brief_steps(classes), 1e-4) if frozen else (200, 1e-3)
        return self.negative_steps or steps, self.negative_learning_rate or rate


def usual_likeness(backbone: str, frozen: bool, turned_images: bool) -> float:
    """For `regroup`. The more a backbone has specialised, the nearer it draws all images to the known classes."""
    if frozen:
        return 0.64 if backbone == DINOV2 else 0.7
    return 0.8 if turned_images else 0.87


def brief_steps(classes: int) -> int:
    """For each stage on frozen features. A vendor that trains longer is surer of everything, and w says less."""
    return 2 * max(10, classes)
