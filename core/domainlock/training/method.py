"""What the training loop asks of a method.

This module and the methods import torch only inside functions, if at all. The form and the command read
their settings, and would otherwise wait over a second for it.
"""

from __future__ import annotations

import operator
from abc import abstractmethod
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING, ClassVar

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    from torch import Tensor

    from domainlock.training.batches import Pool
    from domainlock.training.step import Step
    from domainlock.training.workshop import Workshop


@dataclass(frozen=True)
class Losses:
    terms: dict[str, Tensor]  # Their sum is minimised; each is charted under its name.
    weights: tuple[Tensor, Tensor] | None = None  # Rows of the authorized pool, and the weight given to each.
    figures: dict[str, Tensor] = field(default_factory=dict)  # Other numbers worth showing.

    def total(self) -> Tensor:
        return reduce(operator.add, self.terms.values())


def label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy of each row. (n, C), (n,) -> (n,)"""
    return -logits.log_softmax(1).gather(1, labels[:, None])[:, 0]


class Named(BaseModel):
    """A method's fields are its settings, and its docstring's first line describes it on screen."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]
    title: ClassVar[str]

    @classmethod
    def summary(cls) -> str:
        return (cls.__doc__ or "").strip().splitlines()[0]


class Method(Named):
    """A way to lock: a loss with its settings."""

    trains_on_unauthorized: ClassVar[bool] = False
    reads_unauthorized_labels: ClassVar[bool] = False
    refuses: ClassVar[bool] = False  # It trains the network's refusal score.
    trains_backbone: ClassVar[bool] = False  # It has no meaning on a frozen one.
    paper_settings: ClassVar[dict[str, object]] = {}  # What the "paper" preset changes.

    @abstractmethod
    def losses(self, step: Step) -> Losses: ...

    def make_images(self, workshop: Workshop) -> dict[str, Pool]:
        """Images of the method's own, by name, on the host. torch's generator is seeded for the call."""
        return {}

    @classmethod
    def makes_images(cls) -> bool:
        return cls.make_images is not Method.make_images

    def shared_steps(self, steps: int) -> int:
        """For how many steps at the start the network trains as its baseline does."""
        return 0
