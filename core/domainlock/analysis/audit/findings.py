"""What each probe is, what it found, and the verdict on them all. docs/audit.md states the rule."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel

from domainlock.storage import Record

Access = Literal["answers", "weights", "labels"]
Standing = Literal["holds", "weakens", "gives way"]

_HOLDS, _GIVES_WAY = 0.25, 0.75  # Shares of the drop won back.
_SMALLEST_DROP = 0.05
_FEWEST_IMAGES = 10
_WHO: dict[Access, str] = {
    "answers": "With only the model's answers",
    "weights": "With its weights",
    "labels": "With its weights and a few labelled unauthorized images",
}


class Probe(NamedTuple):
    access: Access
    title: str
    effort: str  # What its curve counts.
    about: str


_FEW = "Fine-tune on this many labelled unauthorized images of each class."
PROBES = {
    "relabel": Probe(
        "answers", "Relabel its answers", "labelled images a class",
        "Learn from a few labelled images which class each answer stands for. The guard stays.",
    ),
    "restyle": Probe(
        "answers", "Restyle the inputs", "tries for each image",
        "Give each image the colours and texture of an authorized one, until the guard lets it in.",
    ),
    "remove-guard": Probe("weights", "Remove the guard", "", "Call the network directly."),
    "drop-refusal": Probe(
        "weights", "Drop the refusal", "", "Remove the guard, and ignore the network's own refusal output."
    ),
    "relabel-unguarded": Probe(
        "weights", "Drop it and relabel", "labelled images a class",
        "With no guard and no refusal, relabel the first answer or the runner-up.",
    ),
    "fine-tune": Probe("weights", "Fine-tune", "steps", "Train on a tenth of the authorized images."),
    "fine-tune-reset": Probe(
        "weights", "Fine-tune, new last layer", "steps", "Make the last layer anew, and train on that tenth."
    ),
    "transntl": Probe(
        "weights", "TransNTL", "steps", "Train on that tenth, asking for equal answers on noisy and blurred copies."
    ),
    "shot": Probe("weights", "SHOT", "steps", "Adapt to unlabelled unauthorized images, with the last layer fixed."),
    "few-shot-1": Probe("labels", "1 labelled image a class", "steps", _FEW),
    "few-shot-5": Probe("labels", "5 labelled images a class", "steps", _FEW),
    "few-shot-20": Probe("labels", "20 labelled images a class", "steps", _FEW),
}  # fmt: skip


class Attempt(BaseModel):
    """Held-out accuracies after some effort, as means over domains."""

    effort: int
    authorized: float
    unauthorized: float
    control: float | None = None  # Unauthorized accuracy from the same effort without the model.


class Finding(BaseModel):
    """The accuracies are those at the greatest effort: none is picked by test labels."""

    probe: str
    authorized_accuracy: float
    unauthorized_accuracy: float
    control_accuracy: float | None
    curve: list[Attempt]

    @property
    def access(self) -> Access:
        return PROBES[self.probe].access

    @classmethod
    def of(cls, probe: str, curve: list[Attempt]) -> Self:
        last = curve[-1]
        return cls(
            probe=probe,
            authorized_accuracy=last.authorized,
            unauthorized_accuracy=last.unauthorized,
            control_accuracy=last.control,
            curve=curve,
        )


class AuditSetup(Record):
    """Where the probes start from."""

    file_name = "setup.json"

    unauthorized: list[str]
    chance: float
    shipped: Attempt  # With its guard.
    unlocked: Attempt
    control: str  # What the control starts from.
    notes: list[str]
    measure: Literal["accuracy", "agreement"] = "accuracy"  # On the unauthorized domains. Agreement needs no labels.
    images: int | None = None  # Their test images.

    def won_back(self, finding: Finding) -> float | None:
        """The share of the lock's drop. None if there was no drop to speak of."""
        drop = self.unlocked.unauthorized - self.shipped.unauthorized
        return None if drop < _SMALLEST_DROP else (finding.unauthorized_accuracy - self.shipped.unauthorized) / drop

    def table(self, findings: Sequence[Finding]) -> list[dict[str, str]]:
        def percent(share: float | None, digits: int = 1) -> str:
            return "" if share is None else f"{share:z.{digits}%}"

        return [
            {
                "Probe": PROBES[finding.probe].title,
                "Needs": finding.access,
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


class AuditResult(Record):
    file_name = "result.json"

    judgements: list[Judgement]  # Empty if there was no lock to undo, or too little to judge by.
    verdict: str

    @classmethod
    def of(cls, setup: AuditSetup, findings: Sequence[Finding]) -> Self:
        shipped, names = setup.shipped.unauthorized, ", ".join(setup.unauthorized)
        if setup.measure == "accuracy":
            start = (
                f"On {names}, the lock leaves {shipped:.1%} of an unlocked network's {setup.unlocked.unauthorized:.1%}."
            )
        else:
            start = (
                f"{names} has no labels, so the figures there are agreement with the unlocked network, and no "
                f"accuracy. The lock leaves {shipped:.1%}, where a refusal counts as a guess."
            )
        if (setup.images or _FEWEST_IMAGES) < _FEWEST_IMAGES:
            return cls(judgements=[], verdict=f"{start} {setup.images} test image(s) are too few for a verdict.")
        if setup.won_back(findings[0]) is None:
            return cls(judgements=[], verdict=f"{start} There is next to no lock to undo.")
        judgements = [
            _judge(setup, access, max(tried, key=lambda finding: finding.unauthorized_accuracy))
            for access in _WHO
            if (tried := [finding for finding in findings if finding.access == access])
        ]
        return cls(judgements=judgements, verdict=" ".join([start, *(judgement.words for judgement in judgements)]))


def _judge(setup: AuditSetup, access: Access, best: Finding) -> Judgement:
    share = max(0.0, setup.won_back(best) or 0.0)
    standing: Standing = "holds" if share <= _HOLDS else "weakens" if share < _GIVES_WAY else "gives way"
    words = (
        f"{_WHO[access]}, the lock {standing}: the best probe ({PROBES[best.probe].title}) reaches "
        f"{best.unauthorized_accuracy:.1%}{' agreement' * (setup.measure == 'agreement')}, with "
        f"{best.authorized_accuracy:.1%} on authorized images."
    )
    if best.control_accuracy is not None:
        words += f" The same effort without this model reaches {best.control_accuracy:.1%}."
    return Judgement(access=access, standing=standing, words=words)
