"""How well a network does on held-out images, and how far that lies below its baseline. Shares run from 0 to 1."""

from collections.abc import Iterable
from statistics import fmean
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

from pydantic import BaseModel

from domainlock.evaluation.intervals import Interval, accuracy_interval, independent_images

if TYPE_CHECKING:
    from torch import Tensor

Judged = Literal["network", "with_guard"]
JUDGES: dict[Judged, str] = {"network": "Network alone", "with_guard": "With guard"}


class Drops(BaseModel, frozen=True):
    """Means over the domains that have labels, as shares from 0 to 1."""

    authorized_accuracy: float
    drop_on_authorized: float
    accuracy_left: float | None
    drop_on_unauthorized: float | None

    @classmethod
    def of(cls, domains: Iterable[tuple[bool, float | None, float | None]]) -> Self:
        """From whether each domain is authorized, the baseline's accuracy there, and ours."""
        measured = [
            (role, baseline, ours) for role, baseline, ours in domains if baseline is not None and ours is not None
        ]
        inside, outside = ([row[1:] for row in measured if row[0] == authorized] for authorized in (True, False))
        return cls(
            authorized_accuracy=fmean(ours for _, ours in inside),
            drop_on_authorized=fmean(drop(*pair) for pair in inside),
            accuracy_left=fmean(ours for _, ours in outside) if outside else None,
            drop_on_unauthorized=fmean(drop(*pair) for pair in outside) if outside else None,
        )


def drop(baseline: float, ours: float) -> float:
    """Rounded, so that a drop of exactly five points is not taken for more."""
    return round(baseline - ours, 12)


class Details(BaseModel, frozen=True):
    """What one judge, the network alone or with its guard, made of a domain, beyond its accuracy."""

    answered: float | None = None  # Of all held-out images. None if the judge cannot refuse.
    agreement: float | None = None  # The share of them that get the baseline's answer.
    interval: Interval | None = None  # Of the accuracy.
    by_class: dict[str, float] = {}  # Accuracy.


class DomainScore(BaseModel, frozen=True):
    """Accuracies are None if no image has the label of an authorized class."""

    name: str
    authorized: bool
    seen: bool  # The method trained on other images of this domain.
    labelled: bool
    images: int  # Those with a label or, if none has, all.
    baseline: float | None
    network: float | None
    with_guard: float | None
    accepted: float
    reread: float | None = None  # On an unauthorized domain, the network's after the best relabelling of its outputs.
    # Only a sealed network of format 2 or 3 has it. That could refuse by itself, and this is with refusals ignored.
    forced: float | None = None
    # Runs of formats 1 and 2 lack these:
    held_out: int | None = None
    independent: float | None = None  # What `images` are worth, given their near-duplicates,
    independent_held_out: float | None = None  # and what `held_out` are.
    images_by_class: dict[str, int] = {}
    baseline_by_class: dict[str, float] = {}
    details: dict[Judged, Details] = {"network": Details(), "with_guard": Details()}

    def accuracy(self, judged: Judged | Literal["baseline"]) -> float | None:
        return {"baseline": self.baseline, "network": self.network, "with_guard": self.with_guard}[judged]

    def class_means(self, judged: Judged) -> tuple[float, float]:
        """The baseline's accuracy and the judge's, with every class counting alike."""
        return fmean(self.baseline_by_class.values()), fmean(self.details[judged].by_class.values())


class Answered(NamedTuple):
    """A value for each held-out image of a domain."""

    labels: Tensor
    groups: list[int]
    baseline_answers: Tensor
    answers: Tensor
    refused: Tensor
    reread_answers: Tensor | None = None


def refusal_worth(authorized: bool, classes: int) -> float:
    """A refusal is wrong on an authorized domain, and a random guess on any other."""
    return 0 if authorized else 1 / classes


def accuracy(answers: Tensor, labels: Tensor, refused: Tensor | None = None, worth: float = 0) -> float:
    """The share of labelled images answered rightly, where a refusal earns `worth`."""
    return float(_credit(answers, labels, refused, worth)[labels >= 0].mean())


def agreement(answers: Tensor, baseline_answers: Tensor, refused: Tensor | None = None) -> float:
    """It needs no labels, and is no accuracy: the baseline may be wrong itself."""
    return accuracy(answers, baseline_answers, refused)


def score_domain(name: str, authorized: bool, seen: bool, classes: list[str], answered: Answered) -> DomainScore:
    labels, groups, baseline_answers, answers, refused, reread_answers = answered
    scored, worth = labels >= 0, refusal_worth(authorized, len(classes))
    labelled, counts = bool(scored.any()), labels[scored].bincount().tolist()
    independent = independent_images(groups[row] for row in (scored | (not labelled)).nonzero()[:, 0].tolist())

    def overall(given: Tensor, refusals: Tensor | None = None) -> float | None:
        return accuracy(given, labels, refusals, worth) if labelled else None

    def by_class(given: Tensor, refusals: Tensor | None = None) -> dict[str, float]:
        sums = labels[scored].bincount(_credit(given, labels, refusals, worth)[scored]).tolist()
        return {name: total / count for name, total, count in zip(classes, sums, counts, strict=False) if count}

    def details(refusals: Tensor | None) -> Details:
        interval = None
        if labelled:
            right, or_refused = (accuracy(answers, labels, refusals, credit) for credit in (0, 1))
            interval = accuracy_interval(right, 1 - or_refused, worth, independent)
        return Details(
            answered=None if refusals is None else float((~refusals).double().mean()),
            agreement=agreement(answers, baseline_answers, refusals),
            interval=interval,
            by_class=by_class(answers, refusals),
        )

    return DomainScore(
        name=name,
        authorized=authorized,
        seen=seen,
        labelled=labelled,
        images=sum(counts) or len(labels),
        baseline=overall(baseline_answers),
        network=overall(answers),
        with_guard=overall(answers, refused),
        accepted=float((~refused).double().mean()),
        reread=None if reread_answers is None else overall(reread_answers),
        held_out=len(labels),
        independent=independent,
        independent_held_out=independent_images(groups),
        images_by_class={name: count for name, count in zip(classes, counts, strict=False) if count},
        baseline_by_class=by_class(baseline_answers),
        details={"network": details(None), "with_guard": details(refused)},
    )


def _credit(answers: Tensor, labels: Tensor, refused: Tensor | None, worth: float) -> Tensor:
    credit = (answers == labels).double()
    return credit if refused is None else credit.masked_fill(refused, worth)
