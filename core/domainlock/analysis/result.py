"""What a finished run measured."""

from typing import Self

from pydantic import ConfigDict

from domainlock.analysis.measures import DomainScore
from domainlock.analysis.verdict import Accuracies, Outcome, judge
from domainlock.storage import Record


class Result(Record):
    """The network alone and the network with its guard are judged apart."""

    file_name = "result.json"

    model_config = ConfigDict(frozen=True)

    network: Outcome
    with_guard: Outcome
    domains: list[DomainScore]
    chance: float
    refusal_rate: float  # In force.
    rate_warning: str | None

    @classmethod
    def of(cls, domains: list[DomainScore], chance: float, refusal_rate: float, warning: str | None) -> Self:
        alone = [Accuracies(score.name, score.authorized, score.baseline, score.network) for score in domains]
        guarded = [row._replace(ours=score.with_guard) for row, score in zip(alone, domains, strict=True)]
        return cls(
            network=judge(alone, chance),
            with_guard=judge(guarded, chance),
            domains=domains,
            chance=chance,
            refusal_rate=refusal_rate,
            rate_warning=warning,
        )

    def table(self) -> list[dict[str, str]]:
        """A row for each domain, worded for people."""
        return [
            {
                "Domain": score.name,
                "Role": _role(score),
                "Test images": f"{score.images:,}",
                "Baseline": f"{score.baseline:.1%}",
                "Network alone": f"{score.network:.1%}",
                "With guard": f"{score.with_guard:.1%}",
                "Accepted": f"{score.accepted:.1%}",
            }
            | ({} if score.forced is None else {"Made to answer": f"{score.forced:.1%}"})
            for score in self.domains
        ]


def _role(score: DomainScore) -> str:
    if score.authorized:
        return "authorized"
    return f"unauthorized, {'seen' if score.seen else 'unseen'}" + ("" if score.labelled else ", unlabelled")
