"""What a locking pipeline reports before its result: its set-up, and live measurements."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, model_validator

from domainlock.data.dataset import SplitDomain
from domainlock.data.honest_changes import Tolerance
from domainlock.evaluation.measures import DomainScore, Drops
from domainlock.models.architecture import OWN
from domainlock.storage import Record


class Plan(BaseModel, frozen=True):
    """The settings that were chosen to suit the data."""

    backbone: str
    pretrained: bool
    frozen: bool
    image_size: int
    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    label_smoothing: float = 0.0

    def __str__(self) -> str:
        start = "from its own weights" if self.backbone.startswith(OWN) else "fine-tuned"
        how = "frozen" if self.frozen else start if self.pretrained else "from random weights"
        return f"{self.backbone}, {how}, {self.image_size} px, {self.steps:,} steps of {self.batch_size} images"


class DomainSummary(BaseModel):
    name: str
    authorized: bool
    training: int  # Images that the method trains on.
    calibration: int
    test: int
    skipped: list[tuple[str, str]]  # (file, reason)
    labelled: bool = True
    fingerprint: str | None = None

    @classmethod
    def of(cls, split: SplitDomain, trained_on: bool) -> Self:
        sizes = {"calibration": len(split.calibration), "test": len(split.test)}
        facts = {name: getattr(split, name) for name in ("name", "authorized", "labelled", "fingerprint")}
        return cls(skipped=split.domain.skipped, training=trained_on * len(split.training), **sizes, **facts)


class Point(BaseModel):
    """One live measurement. Accuracies are listed in the order of `Setup.domains`.

    For a domain without labels, the network's figure is its agreement with the baseline, which has none itself.
    """

    step: int
    baseline: list[float | None]
    network: list[float]
    losses: dict[str, float]

    def with_scores(self, scores: Sequence[DomainScore]) -> Self:
        """Live points come from a sample. The last one shows the final figures, from every test image."""
        ours = [(score.network if score.labelled else score.details["network"].agreement) or 0.0 for score in scores]
        return self.model_copy(update={"baseline": [score.baseline for score in scores], "network": ours})


class Setup(Record):
    """Written once the data is loaded."""

    file_name = "setup.json"

    plan: Plan
    device: str
    classes: list[str]
    domains: list[DomainSummary]
    notes: list[str]
    shared_steps: int  # The lock starts after these.
    fingerprint: str
    tolerance: Tolerance | None = None  # Runs of formats 1 to 3 had none.

    @property
    def steps(self) -> int:
        return self.plan.steps

    @property
    def about(self) -> str:
        return str(self.plan)

    @property
    def skipped(self) -> list[tuple[str, str, str]]:
        return [(domain.name, *file) for domain in self.domains for file in domain.skipped]

    def drops_at(self, point: Point) -> Drops:
        rows = zip(self.domains, point.baseline, point.network, strict=True)
        return Drops.of((domain.authorized, baseline, ours) for domain, baseline, ours in rows if domain.labelled)

    @model_validator(mode="after")
    def _from_format_2(self) -> Self:
        """There, only a note says that a domain has no labels."""
        for domain in self.domains:
            domain.labelled &= not any(note.startswith(f"{domain.name}: no folder is named") for note in self.notes)
        return self


class SampleWeights(Record):
    """The weights that a method gave to the images of its latest batch, largest first."""

    file_name = "sample-weights.json"

    step: int
    weights: list[float]
    images: list[str]  # The first few, as data URLs.
    labels: list[str]
    figures: dict[str, float]
