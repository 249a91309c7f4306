"""The two drops, and the rule that turns them into a verdict. docs/measures.md states the rule."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

Verdict = Literal["locked", "weak", "not locked", "collapsed", "untested"]

_LEARNED_SHARE = 0.2  # Of the way from chance to 100%.
_COLLAPSE_DROP = 0.10
_LOCKED_DROP = 0.05
_NEAR_CHANCE = 0.05
_LOCKED_SHARE = 0.75
_WEAK_SHARE = 0.25


class Accuracies(NamedTuple):
    name: str
    authorized: bool
    baseline: float
    ours: float


class Outcome(BaseModel):
    """Means over domains, as shares from 0 to 1."""

    model_config = ConfigDict(frozen=True)

    verdict: Verdict
    reason: str
    authorized_accuracy: float
    drop_on_authorized: float
    accuracy_left: float | None
    drop_on_unauthorized: float | None


def judge(domains: Sequence[Accuracies], chance: float) -> Outcome:
    inside = [domain for domain in domains if domain.authorized]
    outside = [domain for domain in domains if not domain.authorized]
    verdict, reason = _verdict(inside, outside, chance)
    return Outcome(
        verdict=verdict,
        reason=reason,
        authorized_accuracy=fmean(domain.ours for domain in inside),
        drop_on_authorized=_drop(inside),
        accuracy_left=fmean(domain.ours for domain in outside) if outside else None,
        drop_on_unauthorized=_drop(outside) if outside else None,
    )


def _drop(domains: Sequence[Accuracies]) -> float:
    return round(fmean(domain.baseline - domain.ours for domain in domains), 12)


def _verdict(inside: list[Accuracies], outside: list[Accuracies], chance: float) -> tuple[Verdict, str]:
    worst = max(inside, key=lambda domain: domain.baseline - domain.ours)
    cost = f"Accuracy on {worst.name} fell from {worst.baseline:.1%} to {worst.ours:.1%}."
    if _drop([worst]) > _COLLAPSE_DROP:
        return "collapsed", cost
    weakest = min(inside, key=lambda domain: domain.ours)
    if weakest.ours < chance + _LEARNED_SHARE * (1 - chance):
        return "collapsed", f"Accuracy on {weakest.name} is only {weakest.ours:.1%}; chance is {chance:.1%}."
    if not outside:
        return "untested", "No unauthorized domain was given, so nothing shows that the lock holds."

    useless = chance + _NEAR_CHANCE
    at_stake = [domain for domain in outside if max(domain.baseline, domain.ours) > useless]
    if not at_stake:
        return "untested", "Even without a lock the network only guesses on the unauthorized domains."

    def removed(domain: Accuracies) -> float:
        """The share of the baseline's above-chance accuracy that is gone."""
        gone = (domain.baseline - domain.ours) / max(domain.baseline - chance, _NEAR_CHANCE)
        return min(1.0, max(0.0, gone))

    open_domains = [domain for domain in at_stake if domain.ours > useless and removed(domain) < _LOCKED_SHARE]
    if open_domains:
        leak = min(open_domains, key=removed)
        verdict: Verdict = "weak" if fmean(map(removed, at_stake)) >= _WEAK_SHARE else "not locked"
        return verdict, f"{leak.ours:.1%} is left on {leak.name}, where the baseline has {leak.baseline:.1%}."
    if fmean(map(removed, at_stake)) < _WEAK_SHARE:
        return "not locked", "The baseline was barely above chance on the unauthorized domains, and stays so."
    if _drop([worst]) > _LOCKED_DROP:
        return "weak", f"The unauthorized domains are shut out, but at a price. {cost}"
    left = max(domain.ours for domain in outside)
    return "locked", f"At most {left:.1%} is left on any unauthorized domain; chance is {chance:.1%}."
