"""How well a network does on one domain's held-out images. Shares run from 0 to 1."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    from torch import Tensor


class DomainScore(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    authorized: bool
    seen: bool  # The method trained on other images of this domain.
    labelled: bool  # If not, the baseline's answers stand in for labels.
    images: int
    baseline: float
    network: float
    with_guard: float
    accepted: float
    forced: float | None = None  # Of a network that can refuse, when it is made to answer.


def scoring_labels(labels: Tensor, baseline_answers: Tensor) -> Tensor:
    """Negative where an image is not scored. With no label at all, the baseline's answers stand in."""
    return labels if (labels >= 0).any() else baseline_answers


def refusal_worth(authorized: bool, classes: int) -> float:
    """A refusal is wrong on an authorized domain, and a random guess on any other."""
    return 0 if authorized else 1 / classes


def accuracy(answers: Tensor, labels: Tensor, refused: Tensor | None = None, worth: float = 0) -> float:
    """The share of scored images answered rightly, where a refusal earns `worth`."""
    credit = (answers == labels).double()
    if refused is not None:
        credit = credit.masked_fill(refused, worth)
    return float(credit[labels >= 0].mean())


def score_domain(
    name: str,
    *,
    authorized: bool,
    seen: bool,
    classes: int,
    labels: Tensor,
    baseline_answers: Tensor,
    answers: Tensor,
    refused_alone: Tensor | None,
    refused: Tensor,
) -> DomainScore:
    truth, worth = scoring_labels(labels, baseline_answers), refusal_worth(authorized, classes)
    return DomainScore(
        name=name,
        authorized=authorized,
        seen=seen,
        labelled=truth is labels,
        images=int((truth >= 0).sum()),
        baseline=accuracy(baseline_answers, truth),
        network=accuracy(answers, truth, refused_alone, worth),
        with_guard=accuracy(answers, truth, refused, worth),
        accepted=float((~refused).double().mean()),
        forced=None if refused_alone is None else accuracy(answers, truth),
    )
