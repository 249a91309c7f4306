"""What a lock costs a customer whose camera, light or software differs a little. Shares run from 0 to 1."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel

from domainlock.evaluation.intervals import Interval, in_words, independent_images, wilson
from domainlock.evaluation.measures import JUDGES, Judged, accuracy
from domainlock.tabular import percent

if TYPE_CHECKING:
    from torch import Tensor

_MORE_REFUSALS, _MOST_DROP = 0.04, 0.05


class HonestScore(BaseModel, frozen=True):
    """Of held-out authorized images, after one honest change."""

    change: str
    images: int
    independent: float  # What they are worth, given their near-duplicates.
    refused: float
    baseline: float  # Accuracies.
    network: float
    with_guard: float

    @classmethod
    def of(
        cls, change: str, labels: Tensor, groups: list[int], baseline_answers: Tensor, answers: Tensor, refused: Tensor
    ) -> Self:
        return cls(
            change=change,
            images=len(labels),
            independent=independent_images(groups),
            refused=float(refused.double().mean()),
            baseline=accuracy(baseline_answers, labels),
            network=accuracy(answers, labels),
            with_guard=accuracy(answers, labels, refused),
        )

    @property
    def interval(self) -> Interval:
        """Of the share refused."""
        return wilson(self.refused, self.independent)

    def refusals_in_words(self) -> str:
        return f"{self.refused:.1%} ({in_words(self.interval)})"

    def row(self) -> dict[str, str]:
        return {
            "Change": self.change,
            "Test images": f"{self.images:,}",
            "Refused": self.refusals_in_words(),
            "Baseline": percent(self.baseline),
            **{title: percent(getattr(self, judged)) for judged, title in JUDGES.items()},
        }


def most_refusals(refusal_rate: float) -> float:
    """The limit for any one change. The rate itself is promised for mixtures of them."""
    return refusal_rate + _MORE_REFUSALS


def worst_in_words(scores: Sequence[HonestScore]) -> str:
    if not (worst := max(scores, key=lambda score: score.refused)).refused:
        return f"No honest change got any of {worst.images:,} authorized images refused."
    return f"Of the honest changes, “{worst.change}” gets the most refused: {worst.refusals_in_words()}."


def honest_prices(scores: Sequence[HonestScore], judged: Judged, refusal_rate: float) -> Iterator[str]:
    """What a change costs beyond its limit, by more than the luck of the test images explains. The worst first."""
    for score in sorted(scores, key=lambda score: -score.refused) if judged == "with_guard" else ():
        if score.interval[0] > most_refusals(refusal_rate):
            yield f"The honest change “{score.change}” gets {score.refusals_in_words()} of authorized images refused."
    for score in sorted(scores, key=lambda score: score.network - score.baseline):
        if wilson(score.network, score.independent)[1] < score.baseline - _MOST_DROP:
            yield (
                f"After the honest change “{score.change}”, accuracy is {getattr(score, judged):.1%}, where the "
                f"baseline has {score.baseline:.1%}."
            )
