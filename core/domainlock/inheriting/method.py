"""What adaptation asks of a method. Like the locking methods, these load without torch."""

from typing import Annotated, ClassVar

from pydantic import Field

from domainlock.training.method import Algorithm

Steps = Annotated[int, Field(ge=1, le=10_000_000, description="Training steps.")]
LearningRate = Annotated[float, Field(gt=0, description="Adam's peak rate.")]
KeepBonus = Annotated[bool, Field(description="Start with the lead that the vendor's file gives its negative classes.")]
AugmentedCopies = Annotated[int, Field(ge=0, le=20, description="Of each image, whose features are computed once.")]


class AdaptMethod(Algorithm):
    """A way to adapt. `prepare` gets a Client, whose head is still the vendor's, and `losses` and `update` a Step.

    If its state has `pseudo_labels`, that is how many images it labelled with a known class. If it has `doubts`, the
    result gives those sentences.
    """

    paper_settings: ClassVar[dict[str, object]] = {}  # What the "paper" preset changes.

    steps: Steps = 200
    learning_rate: LearningRate = 5e-4
    augmented_copies: AugmentedCopies = 0
    keep_bonus: KeepBonus = False
