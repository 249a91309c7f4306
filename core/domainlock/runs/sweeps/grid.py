"""From a sweep's settings to its cells: methods × domain pairs × settings × seeds."""

import math
from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import permutations, product
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from domainlock.errors import ConfigError
from domainlock.inheriting import ADAPT_METHODS
from domainlock.inheriting.settings import VendorSettings
from domainlock.locking import METHODS
from domainlock.pipelines.config import chosen_by_name, validated
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.open_set.config import AdaptConfig, InheritConfig
from domainlock.pipelines.plugins import load_plugins
from domainlock.pipelines.settings import Locations, beside, one_or_many, read_toml
from domainlock.runs.sweeps.cell_config import ClientCell
from domainlock.training.method import Named

MOST_CELLS = 10_000
_AXES = ("method", "seed", "source", "unauthorized", "evaluate_on")
_FIXED = {*_AXES, "vendor", "target"}
_LISTS_OF_CLASSES = ("known", "unknown")
_HANDED_ON = ("split", "preset")  # From a vendor's settings to its client's.
_EVERY_METHOD: Mapping[str, Any] = ChainMap[str, Any](METHODS, ADAPT_METHODS)

Pairs = Sequence[tuple[Locations, Locations]]


class Grid(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    methods: list[str] = Field(min_length=1)
    seeds: list[int] = Field([0], min_length=1)
    domains: Locations = ()  # Stands for all of their ordered pairs.
    pairs: list[tuple[Locations, Locations]] = []  # (authorized, unauthorized), or (source, target)
    settings: dict[str, Any] = {}  # A list of values is swept over.
    vendor: dict[str, Any] = {}  # Likewise, for the vendors of methods that adapt.

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """`methods` may hold classes too."""
        methods = one_or_many(given.get("methods", next(iter(METHODS))))
        names = [method if isinstance(method, str) else load_plugins(method)[0] for method in methods]
        if instances := [method.name for method in methods if isinstance(method, Named)]:
            raise ConfigError(f"Give {instances[0]} as its class, and its values under `settings`.")
        return validated(cls, {**given, "methods": names}, "a sweep")

    @property
    def adapts(self) -> bool:
        return self.methods[0] in ADAPT_METHODS

    def cells(self) -> Sequence[LockConfig | ClientCell]:
        pairs = [*(((source,), (target,)) for source, target in permutations(self.domains, 2)), *self.pairs]
        variants = math.prod(len(_values(*item)) for item in (*self.settings.items(), *self.vendor.items()))
        if len(self.seeds) * len(self.methods) * len(pairs) * variants > MOST_CELLS:
            raise ConfigError(f"A sweep may have at most {MOST_CELLS:,} cells.")
        return list(self._clients(pairs)) if self.adapts else list(self._locks(pairs))

    def _locks(self, pairs: Pairs) -> Iterator[LockConfig]:
        """A method that sees no unauthorized image needs one run for each source, tested on all of its targets."""
        by_source: dict[Locations, dict[str, None]] = {}
        for source, targets in pairs:
            by_source.setdefault(source, {}).update(dict.fromkeys(targets))
        merged = [(source, tuple(targets)) for source, targets in by_source.items()]
        for seed, method in product(self.seeds, self.methods):
            for (source, targets), settings in product(
                pairs if METHODS[method].trains_on_unauthorized else merged,
                _variants(self.settings, self._keys(method)),
            ):
                unseen = [other for other in by_source[source] if other not in targets]
                axes = dict(zip(_AXES, (method, seed, source, targets, unseen), strict=True))
                yield LockConfig.from_settings({"share_baseline": True} | settings | axes).located()

    def _clients(self, pairs: Pairs) -> Iterator[ClientCell]:
        for seed, (source, targets), given in product(self.seeds, pairs, _variants(self.vendor, self.vendor)):
            vendor = InheritConfig.from_settings(given | {"source": source, "seed": seed}).located()
            common = {key: given[key] for key in _HANDED_ON if key in given} | {
                "seed": seed,
                "inherit": vendor.settings(),
            }
            for target, method in product(targets, self.methods):
                for settings in _variants(self.settings, self._keys(method)):
                    yield ClientCell.from_settings(common | settings | {"method": method, "target": target}).located()

    def _keys(self, method: str) -> set[str]:
        """A setting of one method is left out for the others."""
        return {
            *(AdaptConfig if self.adapts else LockConfig).model_fields,
            *_EVERY_METHOD[method].model_fields,
        } - _FIXED

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for method in self.methods:
            chosen_by_name(_EVERY_METHOD, method, "method")
        if len({method in ADAPT_METHODS for method in self.methods}) > 1:
            raise ConfigError("A sweep's methods must all lock, or all adapt.")
        if len(self.domains) == 1 or not (self.domains or self.pairs):
            raise ConfigError("A sweep needs two or more `domains`, or `pairs` of authorized and unauthorized ones.")
        of_vendors = {*InheritConfig.model_fields, *VendorSettings.model_fields} - _FIXED if self.adapts else set()
        tables = (
            (self.settings, {key for method in self.methods for key in self._keys(method)}),
            (self.vendor, of_vendors),
        )
        if unfit := [key for table, keys in tables for key in table if key not in keys or not _values(key, table[key])]:
            where = " It belongs under `vendor`." * (unfit[0] in of_vendors and unfit[0] not in self.vendor)
            raise ConfigError(f"'{unfit[0]}' is empty, or is no setting that a sweep of these methods can take.{where}")
        return self


def _values(key: str, given: Any) -> Sequence[Any]:
    """A list of classes is one value, and a list of such lists is swept over."""
    if key in _LISTS_OF_CLASSES and isinstance(given, list | tuple):
        return given if any(isinstance(item, list | tuple) for item in given) else [given]
    return one_or_many(given)


def _variants(settings: Mapping[str, Any], keys: Collection[str]) -> list[dict[str, Any]]:
    axes = {key: _values(key, value) for key, value in settings.items() if key in keys}
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def read_grid(file: Path) -> dict[str, Any]:
    given = read_toml(file, ("domains", "pairs"))
    for settings in (given.get("settings"), given.get("vendor")):
        if isinstance(settings, dict) and "weights" in settings:
            settings["weights"] = beside(file, settings["weights"])
    return given
