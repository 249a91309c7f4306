"""A locking run's domains, and a look at them before it starts."""

from typing import Any

from domainlock.data.data_check import DataCheck
from domainlock.data.domain import Domain, load_domain
from domainlock.data.layout import class_key
from domainlock.data.splits import Splitter
from domainlock.errors import ConfigError
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.plan import make_plan
from domainlock.progress import Begin


def load_domains(config: Any, size: int, begin: Begin) -> tuple[list[Domain], list[Domain]]:
    """The authorized ones of a lock's or an audit's config, and the others."""
    domains = [load_domain(location, name, size, begin(f"Reading {name}")) for location, name in config.names.items()]
    present = {class_key(label) for domain in domains for label in set(domain.labels) if label}
    # An audit takes over its run's renamings, and may have fewer domains.
    if config.kind == "lock" and (absent := [old for old in config.rename if class_key(old) not in present]):
        raise ConfigError(f"No domain has a class '{absent[0]}' to rename.")
    domains = [domain.renamed(config.rename) for domain in domains]
    return domains[: len(config.source)], domains[len(config.source) :]


def check_data(config: LockConfig, begin: Begin) -> DataCheck:
    """It decodes at the run's size, so the run finds every image in the cache."""
    config = config.located()
    domains = load_domains(config, make_plan(config).image_size, begin)
    return DataCheck.of(*domains, Splitter(config.seed, config.split_by_group), config.refusal_rate)
