"""What each attack found, and the verdict on them all. docs/audit.md states the rule."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from domainlock.storage import Record
from domainlock.tabular import Tabular, percent

Access = Literal["answers", "weights", "labels", "copying"]
Standing = Literal["holds", "weakens", "gives way"]

_HOLDS, _GIVES_WAY = 0.25, 0.75  # Shares of the drop won back.
_SMALLEST_DROP = 0.05
_FEWEST_IMAGES = 10
_WHO: dict[Access, str] = {
    "answers": "With only the model's answers",
    "weights": "With its weights",
    "labels": "With its weights and a few labelled unauthorized images",
    "copying": "Against a new network that learns from its answers",
}


class AttackInfo(BaseModel):
    """Kept with an audit, which can then be read without the attack's code."""

    access: Access
    title: str
    effort: str  # What its curve counts.
    about: str


class Attempt(BaseModel):
    """Held-out accuracies after some effort, as means over domains."""

    effort: int
    authorized: float
    unauthorized: float
    control: float | None = None  # Unauthorized accuracy from the same effort without the model.

    @classmethod
    def mean(cls, attempts: Sequence[Self]) -> Self:
        shares = {side: fmean(getattr(one, side) for one in attempts) for side in ("authorized", "unauthorized")}
        return cls(effort=attempts[0].effort, **shares)


class Finding(BaseModel):
    """The accuracies are those at the greatest effort: none is picked by test labels."""

    probe: str  # The attack's name.
    authorized_accuracy: float
    unauthorized_accuracy: float
    control_accuracy: float | None
    curve: list[Attempt]

    @classmethod
    def of(cls, probe: str, curve: list[Attempt]) -> Self:
        last = {f"{side}_accuracy": share for side, share in curve[-1] if side != "effort"}
        return cls(probe=probe, curve=curve, **last)


class AuditSetup(Record):
    """Where the attacks start from."""

    file_name = "setup.json"

    unauthorized: list[str]
    chance: float
    shipped: Attempt  # With its guard.
    unlocked: Attempt
    control: str  # What the control starts from.
    notes: list[str]
    measure: Literal["accuracy", "agreement"] = "accuracy"  # On the unauthorized domains. Agreement needs no labels.
    images: int | None = None  # Their test images.
    attacks: dict[str, AttackInfo] = Field(default_factory=dict)
    is_partial: bool = False  # Some standard attacks were left out.

    def won_back(self, finding: Finding) -> float | None:
        """The share of the lock's drop. None if there was no drop to speak of."""
        drop = self.unlocked.unauthorized - self.shipped.unauthorized
        return None if drop < _SMALLEST_DROP else (finding.unauthorized_accuracy - self.shipped.unauthorized) / drop

    def table(self, findings: Sequence[Finding]) -> list[dict[str, str]]:

        return [
            {
                "Attack": self.attacks[finding.probe].title,
                "Needs": self.attacks[finding.probe].access,
                "Authorized": percent(finding.authorized_accuracy),
                "Unauthorized" if self.measure == "accuracy" else "Agreement": percent(finding.unauthorized_accuracy),
                "Drop won back": percent(self.won_back(finding), 0),
                "Control": percent(finding.control_accuracy),
            }
            for finding in findings
        ]


class Judgement(BaseModel):
    access: Access
    standing: Standing
    words: str
    evidence: str = ""  # The words without their opening. An audit from before 0.4.0 lacks it.


class AuditResult(Record, Tabular):
    file_name = "result.json"

    judgements: list[Judgement]  # Empty if there was no lock to undo, or too little to judge by.
    verdict: str
    # A run keeps these in files of their own.
    setup: AuditSetup | None = Field(None, exclude=True, repr=False)
    findings: list[Finding] = Field(default_factory=list, exclude=True, repr=False)

    def rows(self) -> list[dict[str, Any]]:
        setup = self.setup
        assert setup is not None
        return [
            finding.model_dump() | {"won_back": setup.won_back(finding), "measure": setup.measure}
            for finding in self.findings
        ]

    def table(self) -> list[dict[str, str]]:
        return self.setup.table(self.findings) if self.setup else []

    def remarks(self) -> list[str]:
        return [*([*self.setup.notes, f"The control is {self.setup.control}."] if self.setup else []), self.verdict]

    @classmethod
    def of(cls, setup: AuditSetup, findings: list[Finding]) -> Self:
        result = partial(cls, setup=setup, findings=findings)
        shipped, unlocked = setup.shipped.unauthorized, setup.unlocked.unauthorized
        names = ", ".join(setup.unauthorized)
        if setup.measure == "accuracy":
            start = f"On {names}, the lock leaves {shipped:.1%} of an unlocked network's {unlocked:.1%}."
        else:
            start = (
                f"{names} has no labels, so the figures there are agreement with the unlocked network, and no "
                f"accuracy. The lock leaves {shipped:.1%}, where a refusal counts as a guess."
            )
        if (setup.images or _FEWEST_IMAGES) < _FEWEST_IMAGES:
            return result(judgements=[], verdict=f"{start} {setup.images} test image(s) are too few for a verdict.")
        if setup.won_back(findings[0]) is None:
            return result(judgements=[], verdict=f"{start} There is next to no lock to undo.")
        judgements = [
            _judge(setup, access, max(tried, key=lambda finding: finding.unauthorized_accuracy))
            for access in _WHO
            if (tried := [finding for finding in findings if setup.attacks[finding.probe].access == access])
        ]
        start += " Not every standard attack was tried." * setup.is_partial
        return result(judgements=judgements, verdict=" ".join([start, *(judgement.words for judgement in judgements)]))


def _judge(setup: AuditSetup, access: Access, best: Finding) -> Judgement:
    share = max(0.0, setup.won_back(best) or 0.0)
    standing: Standing = "holds" if share <= _HOLDS else "weakens" if share < _GIVES_WAY else "gives way"
    words = (
        f"best attack ({setup.attacks[best.probe].title}) reaches "
        f"{best.unauthorized_accuracy:.1%}{' agreement' * (setup.measure == 'agreement')}, with "
        f"{best.authorized_accuracy:.1%} on authorized images."
    )
    if best.control_accuracy is not None:
        words += f" The same effort without this model reaches {best.control_accuracy:.1%}."
    opening = f"{_WHO[access]}, the lock {standing}:"
    return Judgement(access=access, standing=standing, words=f"{opening} the {words}", evidence=f"The {words}")
