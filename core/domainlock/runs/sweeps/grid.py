"""From a sweep's settings to its cells: methods × domain pairs × settings × seeds."""

import json
import math
from collections.abc import Iterator, Mapping
from itertools import permutations, product
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from domainlock.data.listing import list_domain
from domainlock.data.naming import BUILT_IN
from domainlock.errors import ConfigError
from domainlock.locking import METHODS
from domainlock.pipelines.config import chosen_by_name, validated
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.plugins import load_plugins
from domainlock.pipelines.settings import Locations, beside, one_or_many, read_toml
from domainlock.storage import code_digest, short_digest
from domainlock.training.method import Named

MOST_CELLS = 10_000
_AXES = ("method", "seed", "source", "unauthorized", "evaluate_on")


class Grid(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    methods: list[str] = Field(min_length=1)
    seeds: list[int] = Field([0], min_length=1)
    domains: Locations = ()  # Stands for all of their ordered pairs.
    pairs: list[tuple[Locations, Locations]] = []  # (authorized, unauthorized)
    settings: dict[str, Any] = {}  # A list of values is swept over.

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """`methods` may hold classes too."""
        methods = one_or_many(given.get("methods", next(iter(METHODS))))
        names = [method if isinstance(method, str) else load_plugins(method)[0] for method in methods]
        if instances := [method.name for method in methods if isinstance(method, Named)]:
            raise ConfigError(f"Give {instances[0]} as its class, and its values under `settings`.")
        return validated(cls, {**given, "methods": names}, "a sweep")

    def cells(self) -> list[LockConfig]:
        """A method that sees no unauthorized image needs one run for each source, tested on all of its targets."""
        pairs = [*(((source,), (target,)) for source, target in permutations(self.domains, 2)), *self.pairs]
        by_source: dict[Locations, dict[str, None]] = {}
        for source, targets in pairs:
            by_source.setdefault(source, {}).update(dict.fromkeys(targets))
        merged = [(source, tuple(targets)) for source, targets in by_source.items()]
        variants = math.prod(len(values) for values in self.settings.values() if isinstance(values, list))
        if len(self.seeds) * len(self.methods) * len(pairs) * variants > MOST_CELLS:
            raise ConfigError(f"A sweep may have at most {MOST_CELLS:,} cells.")
        cells = []
        for seed, method in product(self.seeds, self.methods):
            for (source, targets), settings in product(
                pairs if METHODS[method].trains_on_unauthorized else merged, self._variants(method)
            ):
                unseen = [other for other in by_source[source] if other not in targets]
                axes = dict(zip(_AXES, (method, seed, source, targets, unseen), strict=True))
                cells.append(LockConfig.from_settings({"share_baseline": True} | settings | axes).located())
        return cells

    def _variants(self, method: str) -> Iterator[dict[str, Any]]:
        """A setting of one method is left out for the others."""
        known = LockConfig.model_fields.keys() | METHODS[method].model_fields.keys()
        axes = {key: one_or_many(value) for key, value in self.settings.items() if key in known}
        return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        methods = [chosen_by_name(METHODS, method, "method") for method in self.methods]
        if len(self.domains) == 1 or not (self.domains or self.pairs):
            raise ConfigError("A sweep needs two or more `domains`, or `pairs` of authorized and unauthorized ones.")
        known = set(LockConfig.model_fields).union(*(method.model_fields for method in methods))
        if unfit := [key for key, value in self.settings.items() if key not in known or key in _AXES or value == []]:
            raise ConfigError(f"'{unfit[0]}' is empty, or is no setting that a sweep of these methods can take.")
        return self


def read_grid(file: Path) -> dict[str, Any]:
    given = read_toml(file, ("domains", "pairs"))
    if isinstance(settings := given.get("settings"), dict) and "weights" in settings:
        settings["weights"] = beside(file, settings["weights"])
    return given


def by_id(cells: list[LockConfig]) -> dict[str, LockConfig]:
    """A cell's id follows from its settings, its files and the code. Sweeps share cells until one of those changes."""
    stamps = {location: _stamp(location) for location in {location for cell in cells for location in cell.locations}}
    weights = {cell.weights: cell for cell in cells}
    stamps |= {str(path): cell.weights_stamp for path, cell in weights.items()}

    def identify(cell: LockConfig) -> str:
        files = [stamps[str(place)] for place in (*cell.locations, cell.weights)]
        facts = cell.settings() | {"device": None}, files, code_digest(), cell.plugin_notes()
        return f"sweep-{cell.method.name}-{short_digest(json.dumps(facts, sort_keys=True))}"

    return {identify(cell): cell for cell in cells}


def _stamp(location: str) -> str:
    images = [] if location in BUILT_IN else list_domain(location).images
    return short_digest(ascii([(image.entry.stamp, image.label, image.part) for image in images]))
