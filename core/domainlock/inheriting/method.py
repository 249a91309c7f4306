"""What adaptation asks of a method. Like the locking methods, these load without torch."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import Field

from domainlock.training.method import Losses, Named

if TYPE_CHECKING:
    from domainlock.inheriting.client import Client

Steps = Annotated[int, Field(ge=1, le=10_000_000, title="Steps", description="Training steps.")]
LearningRate = Annotated[float, Field(gt=0, title="Learning rate", description="Adam's peak rate.")]
AugmentedCopies = Annotated[
    int,
    Field(ge=0, le=20, title="Augmented copies", description="Of each image, whose features are computed once."),
]


class Objective(NamedTuple):
    losses_at: Callable[[int], Losses]
    pseudo_labels: int  # How many images the method labelled with a known class.


class AdaptMethod(Named):
    steps: Steps
    learning_rate: LearningRate
    augmented_copies: AugmentedCopies = 0

    @abstractmethod
    def objective(self, client: Client) -> Objective:
        """Called once, while the client's head is still the vendor's."""
