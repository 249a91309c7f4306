"""What a sweep's cell trains: a lock, or a client together with the vendor that it needs."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from domainlock.data.listing import list_domain
from domainlock.data.naming import BUILT_IN
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.open_set.config import AdaptConfig, InheritConfig
from domainlock.storage import code_digest, short_digest


class ClientCell(AdaptConfig):
    vendor: str = "vendor"  # Until the vendor's own cell has run.
    inherit: dict[str, Any]  # That cell's settings.

    @cached_property
    def vendor_config(self) -> InheritConfig:
        return InheritConfig.from_settings(self.inherit | {"device": self.device})

    @property
    def title(self) -> str:
        return f"{self.vendor_config.title} {super().title}"

    def parts(self) -> dict[str, Any]:
        return super().parts() | self.vendor_config.parts()

    def adapting(self, vendor: str) -> AdaptConfig:
        return AdaptConfig.from_settings(self.settings() | {"vendor": vendor, "inherit": None})


CellConfig = LockConfig | InheritConfig | ClientCell


def cell_config(settings: Mapping[str, Any]) -> LockConfig | ClientCell:
    return (ClientCell if "inherit" in settings else LockConfig).from_settings(settings)


def by_id[CellT: CellConfig](cells: Sequence[CellT]) -> dict[str, CellT]:
    """A cell's id follows from its settings, its files and the code. Sweeps share cells until one of those changes."""
    trained = [cell.vendor_config if isinstance(cell, ClientCell) else cell for cell in cells]
    locations = {location for config in (*cells, *trained) for location in config.locations}
    stamps = {location: _stamp(location) for location in locations}
    stamps |= {str(path): config.weights_stamp for path, config in {one.weights: one for one in trained}.items()}

    def identify(cell: CellConfig, source: LockConfig | InheritConfig) -> str:
        files = [stamps[str(place)] for place in dict.fromkeys([*cell.locations, *source.locations, source.weights])]
        facts = cell.settings() | {"device": None}, files, code_digest(), cell.plugin_notes()
        return f"sweep-{cell.method.name}-{short_digest(json.dumps(facts, sort_keys=True))}"

    return {identify(cell, source): cell for cell, source in zip(cells, trained, strict=True)}


def _stamp(location: str) -> str:
    images = [] if location in BUILT_IN else list_domain(location).images
    return short_digest(ascii([(image.entry.stamp, image.label, image.part) for image in images]))
