"""What a finished run measured."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from domainlock.evaluation.honest import HonestScore, worst_in_words
from domainlock.evaluation.intervals import in_words, wilson
from domainlock.evaluation.measures import JUDGES, Details, DomainScore, Judged
from domainlock.evaluation.verdict import Outcome, judge
from domainlock.storage import Record
from domainlock.tabular import Tabular, percent

TABLE_KEY = (
    "In brackets are 95% intervals, in which near-duplicates count once. A refusal counts as wrong on an authorized "
    "domain, and as a guess on any other. Reread is the network alone after the best relabelling of its outputs."
)


class Result(Record, Tabular):
    """The network alone and the network with its guard are judged apart."""

    file_name = "result.json"

    model_config = ConfigDict(frozen=True)

    network: Outcome
    with_guard: Outcome
    domains: list[DomainScore]
    chance: float
    refusal_rate: float  # In force.
    rate_warning: str | None
    honest: list[HonestScore] = Field(default_factory=list)  # Runs of formats 1 to 3 have none.

    @classmethod
    def of(
        cls,
        domains: list[DomainScore],
        classes: int,
        refusal_rate: float,
        warning: str | None,
        honest: Sequence[HonestScore] = (),
    ) -> Self:
        facts: dict[str, Any] = {judged: judge(domains, judged, classes, honest, refusal_rate) for judged in JUDGES}
        facts |= {"refusal_rate": refusal_rate, "rate_warning": warning, "honest": honest}
        return cls(domains=domains, chance=1 / classes, **facts)

    @property
    def outcomes(self) -> dict[str, Outcome]:
        return {JUDGES["network"]: self.network, JUDGES["with_guard"]: self.with_guard}

    def rows(self) -> list[dict[str, Any]]:
        columns = {"name", "authorized", "seen", "images", "baseline", *JUDGES, "accepted", "reread", "forced"}
        return [
            score.model_dump(include=columns) | {"agreement": score.details["network"].agreement}
            for score in self.domains
        ]

    def remarks(self) -> list[str]:
        verdicts = [f"{judge}: {outcome}" for judge, outcome in self.outcomes.items()]
        is_unsaid = self.honest and (honest := worst_in_words(self.honest)) not in self.with_guard.reason
        return [TABLE_KEY, *([honest] if is_unsaid else []), *verdicts]

    def table(self) -> list[dict[str, str]]:
        """A row for each domain, worded for people."""
        rows = [
            {
                "Domain": score.name,
                "Role": _role(score),
                "Test images": _count(score),
                "Baseline": percent(score.baseline),
                **{title: _figure(score, judged) for judged, title in JUDGES.items()},
                "Accepted": _accepted(score),
                "Reread": percent(score.reread),
                "Made to answer": percent(score.forced),
            }
            for score in self.domains
        ]
        filled = [heading for heading in rows[0] if any(row[heading] for row in rows)]
        return [{heading: row[heading] for heading in filled} for row in rows]

    def honest_table(self) -> list[dict[str, str]]:
        """A row for each honest change."""
        return [score.row() for score in self.honest]

    def class_table(self) -> list[dict[str, str]]:
        """A row for each class of each authorized domain, the weakest first."""
        pairs = [(score, name) for score in self.domains if score.authorized for name in sorted(score.images_by_class)]
        return [
            {
                "Domain": score.name,
                "Class": name,
                "Test images": f"{score.images_by_class[name]:,}",
                "Baseline": percent(score.baseline_by_class[name]),
                **{title: percent(score.details[judged].by_class[name]) for judged, title in JUDGES.items()},
            }
            for score, name in sorted(pairs, key=lambda pair: pair[0].details["with_guard"].by_class[pair[1]])
        ]

    @model_validator(mode="before")
    @classmethod
    def _from_format_2(cls, stored: Any) -> Any:
        """Formats 1 and 2 gave agreement as accuracy where there were no labels. Such a result is judged again."""
        scores = [DomainScore.model_validate(score) for score in stored["domains"]]
        if all(score.labelled or score.baseline is None for score in scores):
            return stored
        scores = [score if score.labelled else _as_agreement(score, stored["chance"]) for score in scores]
        outcomes = {judged: judge(scores, judged, round(1 / stored["chance"])) for judged in JUDGES}
        return stored | outcomes | {"domains": scores}


def _as_agreement(score: DomainScore, chance: float) -> DomainScore:
    """Refusals counted as guesses. How many the network made by itself was not kept."""
    guarded = max(0.0, (score.with_guard or 0) - chance * (1 - score.accepted))
    details = {
        "network": Details(agreement=score.network if score.forced is None else None),
        "with_guard": Details(answered=score.accepted, agreement=guarded),
    }
    accuracies = dict.fromkeys(("baseline", "network", "with_guard", "forced"))
    return score.model_copy(update=accuracies | {"details": details})


def _role(score: DomainScore) -> str:
    if score.authorized:
        return "authorized"
    return f"unauthorized, {'seen' if score.seen else 'unseen'}" + ("" if score.labelled else ", unlabelled")


def _count(score: DomainScore) -> str:
    unscored = f" labelled, of {score.held_out:,}" if score.images < (score.held_out or 0) else ""
    return f"{score.images:,}{unscored}"


def _figure(score: DomainScore, judged: Judged) -> str:
    details = score.details[judged]
    if not score.labelled:
        return "" if details.agreement is None else f"{details.agreement:.1%} agreement"
    return percent(score.accuracy(judged)) + (f" ({in_words(details.interval)})" if details.interval else "")


def _accepted(score: DomainScore) -> str:
    count = score.independent_held_out
    return percent(score.accepted) + (f" ({in_words(wilson(score.accepted, count))})" if count else "")
