"""What a vendor trains, and what a client adapts."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field

from domainlock.data.class_splits import CLASS_SPLITS, drawn_classes, find_classes
from domainlock.data.domain import class_names
from domainlock.data.layout import class_key
from domainlock.data.naming import locate
from domainlock.errors import ConfigError, DataError
from domainlock.inheriting import ADAPT_METHODS
from domainlock.inheriting.inheritune import Inheritune
from domainlock.inheriting.method import AdaptMethod
from domainlock.inheriting.settings import VendorSettings, brief_steps
from domainlock.models.architecture import SMALL_CNN
from domainlock.pipelines.config import Recipe, SourceConfig, TrainingConfig
from domainlock.pipelines.settings import ClassNames, Location, locate_all

VENDOR_DEMO: dict[str, Any] = {"source": ["mnist-5k"], "split": "digits"}
CLIENT_DEMO: dict[str, Any] = {"target": "printed-digits"}


def _known_split(name: str) -> str:
    if name not in CLASS_SPLITS:
        raise ConfigError(f"There is no split '{name}'. Choose from: {', '.join(CLASS_SPLITS)}.")
    return name


SplitName = Annotated[str, AfterValidator(_known_split)]


class InheritConfig(SourceConfig):
    """The settings of `inherit`. Build it with `from_settings`."""

    kind = "inherit"
    methods = {VendorSettings.name: VendorSettings}  # noqa: RUF012
    small_backbone = SMALL_CNN

    method: VendorSettings
    split: SplitName | None = None
    known: ClassNames | None = None  # By default those of the split, or else all.
    known_count: int | None = Field(None, ge=2)  # Or so many, drawn by the seed.

    def located(self) -> Self:
        source = locate_all(self.source)
        names = sorted({class_key(name): name for domain in source for name in class_names(domain)}.values())
        where = self.title
        known = None
        if self.known is not None:
            known = find_classes(self.known, names, where)
        elif self.known_count:
            known = drawn_classes(names, self.known_count, self.seed, where)
        elif self.split:
            known = CLASS_SPLITS[self.split].apply(names, where)[0]
        if known is not None and len(set(known)) < 2:
            raise DataError("A vendor needs at least two known classes: a negative is made from two.")
        weights = self._located_weights()
        return self.model_copy(update={"source": source, "known": known and tuple(known), "weights": weights})

    @property
    def locations(self) -> list[str]:
        return list(self.source)

    def recipe(self, frozen: bool) -> Recipe:
        classes = len(self.known or {name for domain in self.source for name in class_names(domain)})
        return Recipe(brief_steps(classes), 0, 64, 1e-4, 0.0) if frozen else Recipe(600, 5, 64, 3e-3, 0.05)

    @property
    def title(self) -> str:
        return " + ".join(self.names.values())

    @classmethod
    def _defaults_for(cls, given: Mapping[str, Any], method: Any) -> dict[str, Any]:
        split = CLASS_SPLITS.get(str(given.get("split")))
        own = split.vendor_settings if split else {}
        return super()._defaults_for(given, method) | own


class AdaptConfig(TrainingConfig):
    """The settings of `adapt`. Build it with `from_settings`."""

    kind = "adapt"
    methods = ADAPT_METHODS
    paper_settings = {"frozen": False}  # noqa: RUF012

    method: AdaptMethod
    vendor: Location  # A vendor's model file, or its run's folder.
    target: Location
    split: SplitName | None = None
    unknown: ClassNames | None = None  # The target's other classes to keep. By default the split's, or else all.
    unknown_count: int | None = Field(None, ge=0)  # Or so many of them, drawn by the seed.
    batch_size: int = Field(64, ge=2, le=65536, description="Images in a batch.")
    frozen: bool = Field(True, title="Frozen backbone", description="Train only the encoder, on cached features.")
    augment: bool = Field(True, description="Vary the images as the paper does, while the backbone learns.")

    def located(self) -> Self:
        target, unknown = locate(self.target), self.unknown
        where = self.names[self.target]
        if unknown is not None:
            unknown = tuple(find_classes(unknown, class_names(target), where))
        elif self.split and self.unknown_count is None:
            unknown = tuple(CLASS_SPLITS[self.split].apply(class_names(target), where)[1])
        return self.model_copy(update={"target": target, "unknown": unknown})

    @property
    def locations(self) -> list[str]:
        return [self.target]

    @property
    def title(self) -> str:
        return f"adapted to {self.names[self.target]}"

    @classmethod
    def _usual_method(cls, given: Mapping[str, Any]) -> str:
        return Inheritune.name if given.get("preset") == "paper" else super()._usual_method(given)
