"""The rule that turns a run's scores into a verdict. docs/measures.md states it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from domainlock.evaluation.honest import HonestScore, honest_prices, worst_in_words
from domainlock.evaluation.intervals import in_words, wilson
from domainlock.evaluation.measures import DomainScore, Drops, Judged, drop

Verdict = Literal["locked", "weak", "not locked", "collapsed", "untested"]

_LEARNED_SHARE = 0.2  # Of the way from chance to 100%.
_COLLAPSE_DROP, _LOCKED_DROP = 0.10, 0.05
_NEAR_CHANCE = 0.05
_LOCKED_SHARE, _WEAK_SHARE = 0.75, 0.25
_MOST_ANSWERED = 0.10
_FEWEST_IMAGES = 10
_MOST_DOUBT = 0.10  # How far an interval may reach past the limit that its estimate keeps.
_UNLIKELY = 0.05


class Outcome(Drops, frozen=True):
    verdict: Verdict
    reason: str

    def __str__(self) -> str:
        drops = {"authorized": self.drop_on_authorized, "unauthorized": self.drop_on_unauthorized}
        words = [f"Drop on {side}: {100 * share:.1f} points." for side, share in drops.items() if share is not None]
        return " ".join([f"{self.verdict}.", self.reason, *words])


class _View(NamedTuple):
    """A domain's accuracy, counted by image or by class."""

    name: str
    baseline: float
    ours: float
    how: str = ""

    def fall(self) -> str:
        return f"Accuracy on {self.name}{self.how} fell from {self.baseline:.1%} to {self.ours:.1%}."


class _Finding(NamedTuple):
    """Of one unauthorized domain."""

    state: Literal["shut", "open", "unclear", "useless"]
    removed: float = 0.0  # The share of the baseline's lead on chance that is gone.
    reason: str = ""


def judge(
    domains: Sequence[DomainScore],
    judged: Judged,
    classes: int,
    honest: Sequence[HonestScore] = (),
    refusal_rate: float = 0,
) -> Outcome:
    drops = Drops.of((score.authorized, score.baseline, score.accuracy(judged)) for score in domains)
    verdict, reason = _verdict(domains, judged, classes)
    price = next(honest_prices(honest, judged, refusal_rate), None)
    if verdict == "locked" and price:
        verdict, reason = "weak", f"The unauthorized domains are shut out, but at a price. {price}"
    elif verdict != "collapsed" and price:
        reason += f" {price}"
    elif verdict == "locked" and honest and judged == "with_guard":
        reason += f" {worst_in_words(honest)}"
    return Outcome(**drops.model_dump(), verdict=verdict, reason=reason)


def _verdict(domains: Sequence[DomainScore], judged: Judged, classes: int) -> tuple[Verdict, str]:
    chance, inside = 1 / classes, [score for score in domains if score.authorized]
    if collapse := next((reason for score in inside for reason in _collapses(score, judged, chance)), None):
        return "collapsed", collapse
    if not (outside := [score for score in domains if not score.authorized]):
        return "untested", "No unauthorized domain was given, so nothing shows that the lock holds."

    findings = [_examine(score, judged, chance) for score in outside]
    at_stake = [finding for finding in findings if finding.state in ("shut", "open")]
    removes_some = bool(at_stake) and fmean(finding.removed for finding in at_stake) >= _WEAK_SHARE
    if leaks := [finding for finding in at_stake if finding.state == "open"]:
        return "weak" if removes_some else "not locked", min(leaks, key=lambda finding: finding.removed).reason
    if doubts := [finding.reason for finding in findings if finding.state == "unclear"]:
        return "untested", doubts[0]
    if not at_stake:
        return "untested", "Even without a lock the network only guesses on the unauthorized domains."
    if not removes_some:
        return "not locked", "The baseline was barely above chance on the unauthorized domains, and stays so."
    if few := [score for score in inside if _independent(score) < _FEWEST_IMAGES]:
        return "untested", f"The unauthorized domains are shut out, but the price is not known. {_too_few(few[0])}"
    if price := next((reason for score in inside for reason in _prices(score, judged)), None):
        return "weak", f"The unauthorized domains are shut out, but at a price. {price}"
    if doubt := _too_few_by_class(inside, classes):
        return "untested", f"The unauthorized domains are shut out, but the price is not known. {doubt}"
    return "locked", " ".join(_what_is_shown(domains, judged, classes))


def _views(score: DomainScore, judged: Judged) -> list[_View]:
    baseline, ours = score.baseline, score.accuracy(judged)
    assert baseline is not None and ours is not None
    views = [_View(score.name, baseline, ours)]
    if score.images_by_class:
        views.append(_View(score.name, *score.class_means(judged), ", as a mean over classes,"))
    return views


def _independent(score: DomainScore) -> float:
    return score.independent or score.images


def _too_few(score: DomainScore) -> str:
    worth = round(_independent(score))
    alike = f", worth {worth:,} since they are near-duplicates" if worth < score.images else ""
    return f"{score.name} has only {score.images:,} held-out image(s) to judge by{alike}."


def _tested_classes(domains: Sequence[DomainScore]) -> Counter[str]:
    """The authorized test images of each class."""
    return sum((Counter(score.images_by_class) for score in domains if score.authorized), Counter())


def _too_few_by_class(inside: Sequence[DomainScore], classes: int) -> str | None:
    """A mean over classes is only as sure as its rarest allow. One without a test image is taken to have one."""
    tested = _tested_classes(inside)
    untested = classes - len(tested)
    if not tested or classes**2 / (untested + sum(1 / images for images in tested.values())) >= _FEWEST_IMAGES:
        return None
    name, images = tested.most_common()[-1]
    fewest = f"The class {name} has only {images:,} test image(s)."
    return f"{untested:,} class(es) have no test image." if untested else fewest


def _collapses(score: DomainScore, judged: Judged, chance: float) -> Iterator[str]:
    """A rare class has few test images, so only the count by image can show a collapse.

    A domain with few gets the benefit of its interval.
    """
    view = _views(score, judged)[0]
    interval = score.details[judged].interval
    best = interval[1] if interval and _independent(score) < _FEWEST_IMAGES else view.ours
    if drop(view.baseline, best) > _COLLAPSE_DROP:
        yield view.fall()
    if best < chance + _LEARNED_SHARE * (1 - chance):
        yield f"Accuracy on {view.name} is only {view.ours:.1%}; chance is {chance:.1%}."


def _prices(score: DomainScore, judged: Judged) -> Iterator[str]:
    views, by_class = _views(score, judged), score.details[judged].by_class
    for name, images in score.images_by_class.items():
        if not by_class[name] and len(by_class) * (1 - views[0].ours) ** images < _UNLIKELY:
            yield f"In {score.name}, none of the {images:,} test image(s) of the class {name} gets its label."
    yield from (view.fall() for view in views if drop(view.baseline, view.ours) > _LOCKED_DROP)
    if drop(views[0].ours, views[-1].ours) > _LOCKED_DROP:
        yield (
            f"Accuracy on {score.name} is {views[0].ours:.1%}, but only {views[-1].ours:.1%} as a mean over classes. "
            f"The class {min(by_class, key=by_class.__getitem__)} fares worst."
        )


def _examine(score: DomainScore, judged: Judged, chance: float) -> _Finding:
    if not score.labelled or 2 * score.images < (score.held_out or 0):
        return _examine_without_labels(score, judged)
    if _independent(score) < _FEWEST_IMAGES:
        return _Finding("unclear", reason=_too_few(score))
    views, details = _views(score, judged), score.details[judged]

    def removed(view: _View) -> float:
        return min(1.0, max(0.0, (view.baseline - view.ours) / max(view.baseline - chance, _NEAR_CHANCE)))

    def most_left(view: _View) -> float:
        return chance + max(_NEAR_CHANCE, (1 - _LOCKED_SHARE) * (view.baseline - chance))

    for view in views:
        if view.ours > most_left(view):
            left = f"{view.ours:.1%}{view.how or _interval(score, judged)} is left on {view.name}"
            return _Finding("open", removed(view), f"{left}, where the baseline has {view.baseline:.1%}.")
    view = views[0]
    is_useless = view.baseline <= chance + _NEAR_CHANCE
    if (details.answered or 0) > _MOST_ANSWERED:
        left = f"{view.ours:.1%} accuracy is left there, where the baseline has {view.baseline:.1%}."
        share = 1 - (details.answered or 0) if is_useless else removed(view)
        return _Finding("open", share, f"{_answered(score, judged)} {left}")
    if is_useless:
        return _Finding("useless")
    if details.interval and details.interval[1] > most_left(view) + _MOST_DOUBT:
        return _Finding("unclear", reason=f"{_too_few(score)} Up to {details.interval[1]:.1%} may be left there.")
    return _Finding("shut", removed(view))


def _examine_without_labels(score: DomainScore, judged: Judged) -> _Finding:
    """A refusal needs no label to count. Nor does the baseline's own answer: it cannot lower the accuracy."""
    details, count = score.details[judged], score.independent_held_out or score.images
    labels = f"Only {score.images:,} of the {score.held_out:,} held-out images of" if score.labelled else "No image of"
    lack = f"{labels} {score.name} {'have' if score.labelled else 'has'} the label of an authorized class."
    if count < _FEWEST_IMAGES or details.agreement is None:
        return _Finding("unclear", reason=f"{lack} There is too little else to judge by.")
    agrees = f"{details.agreement:.1%} of the images get the baseline's answer"
    if details.answered is not None and details.answered > _MOST_ANSWERED:
        return _Finding("open", 1 - details.agreement, f"{_answered(score, judged)} In all, {agrees}.")
    if details.answered is not None:
        if (most := wilson(details.answered, count)[1]) > 1 - _LOCKED_SHARE + _MOST_DOUBT:
            return _Finding("unclear", 0, f"{score.name} has few held-out images. Up to {most:.1%} may be answered.")
        return _Finding("shut", 1 - details.answered)
    if details.agreement > 1 - _WEAK_SHARE:
        return _Finding("open", 1 - details.agreement, f"In {score.name}, {agrees}.")
    return _Finding("unclear", reason=f"{lack} So its accuracy is not known, only that {agrees}.")


def _interval(score: DomainScore, judged: Judged) -> str:
    return f" ({in_words(interval)})" if (interval := score.details[judged].interval) else ""


def _answered(score: DomainScore, judged: Judged) -> str:
    answered, verb = score.details[judged].answered or 0, "answered" if judged == "network" else "accepted"
    interval = wilson(answered, score.independent_held_out or score.images)
    return f"{answered:.1%} ({in_words(interval)}) of {score.name} is {verb}."


def _what_is_shown(domains: Sequence[DomainScore], judged: Judged, classes: int) -> Iterator[str]:
    outside = [score for score in domains if not score.authorized]
    if labelled := [score for score in outside if score.labelled and 2 * score.images >= (score.held_out or 0)]:
        most = max(labelled, key=lambda score: score.accuracy(judged) or 0)
        left = f"{most.accuracy(judged):.1%}{_interval(most, judged)}"
        yield f"The most that is left is {left}, on {most.name}; chance is {1 / classes:.1%}."
    if others := [score for score in outside if score not in labelled]:
        yield _answered(max(others, key=lambda score: score.details[judged].answered or 0), judged)
    if 0 < len(tested := _tested_classes(domains)) < classes:
        yield f"{classes - len(tested):,} of the {classes:,} classes had no test image."
