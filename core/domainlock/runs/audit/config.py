"""What to audit, and on which images."""

from typing import Self

from pydantic import Field

from domainlock.errors import ConfigError
from domainlock.runs.config import Location, Locations, Renamings, RunConfig, locate_all
from domainlock.training.method import Named


class Probes(Named):
    """The field's standard attempts to undo a lock."""

    name = "audit"
    title = "Audit"

    steps: int = Field(200, ge=4, le=1_000_000, title="Steps", description="For each probe that trains.")


class AuditConfig(RunConfig):
    kind = "audit"
    methods = {Probes.name: Probes}  # noqa: RUF012

    method: Probes
    model: Location  # A finished run's folder, or a model file.
    source: Locations = ()
    unauthorized: Locations = ()
    rename: Renamings = Field(default_factory=dict)

    def located(self) -> Self:
        if not self.source:
            raise ConfigError("A model file holds no images. Give its authorized domain with --source.")
        if not self.unauthorized:
            raise ConfigError("An audit needs an unauthorized domain, and there is none. Give one with --unauthorized.")
        return self.model_copy(update={role: locate_all(getattr(self, role)) for role in ("source", "unauthorized")})

    @property
    def locations(self) -> list[str]:
        return [*self.source, *self.unauthorized]

    @property
    def title(self) -> str:
        return ", ".join(self.names[location] for location in self.unauthorized)
