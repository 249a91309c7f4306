"""What to lock, and how."""

from typing import Any, Self

from pydantic import Field, model_validator

from domainlock.data.honest_changes import REACH, Tolerance
from domainlock.errors import ConfigError
from domainlock.locking import METHODS
from domainlock.models.architecture import COMPACT_CNN
from domainlock.pipelines.config import Recipe, SourceConfig
from domainlock.pipelines.settings import Locations, Renamings, locate_all
from domainlock.training.method import Method

DEMO: dict[str, Any] = {"source": ["mnist-5k"], "unauthorized": ["scanned-digits", "printed-digits", "photo-digits"]}
DEMO_METHOD = "seal-targeted"


class LockConfig(SourceConfig):
    """The settings of `lock`. Build it with `from_settings`, which takes a method's own beside the rest."""

    kind = "lock"
    methods = METHODS
    small_backbone = COMPACT_CNN

    method: Method
    unauthorized: Locations = ()
    evaluate_on: Locations = ()
    rename: Renamings = Field(default_factory=dict)  # Classes, in every domain.
    share_baseline: bool = False  # Take it from an earlier run if there is one. Its live curve is then flat.
    tolerance: Tolerance = "default"
    label_smoothing: float | None = Field(None, ge=0, lt=1, description="Softens the true labels, the baseline's too.")

    def located(self) -> Self:
        roles = ("source", "unauthorized", "evaluate_on")
        domains = {role: locate_all(getattr(self, role)) for role in roles}
        located = self.model_copy(update=domains | {"weights": self._located_weights()})
        everything = located.locations
        if twice := [location for location in everything if everything.count(location) > 1]:
            raise ConfigError(f"{twice[0]} is given in two roles. A domain can have only one.")
        return located

    @property
    def locations(self) -> list[str]:
        return [*self.source, *self.unauthorized, *self.evaluate_on]

    @property
    def title(self) -> str:
        names = list(self.names.values())
        inside, outside = names[: len(self.source)], names[len(self.source) :]
        return " + ".join(inside) + (f" against {', '.join(outside)}" if outside else "")

    def recipe(self, frozen: bool) -> Recipe:
        return Recipe(600, 10, 64, 2e-3, 0.5, 0.1) if frozen else Recipe(1200, 10, 64, 6e-3, 0.5, 0.1)

    @property
    def reach(self) -> float:
        """How far honest changes go."""
        return REACH[self.tolerance]

    @property
    def seen(self) -> tuple[str, ...]:
        """The unauthorized domains that the method trains on."""
        return self.unauthorized if self.method.trains_on_unauthorized else ()

    @model_validator(mode="after")
    def _method_has_its_data(self) -> Self:
        if self.method.trains_on_unauthorized and not self.unauthorized:
            labels = "need class folders" if self.method.reads_unauthorized_labels else "need no labels"
            raise ConfigError(f"{self.method.name} needs an unauthorized domain. Its images {labels}.")
        if self.method.trains_backbone and self.frozen:
            raise ConfigError(f"{self.method.name} works inside the backbone, so that cannot be frozen.")
        return self
