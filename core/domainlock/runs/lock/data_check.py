"""A locking run's domains, and a look at them before it starts."""

from domainlock.data.domain import Domain, load_domain
from domainlock.data.layout import class_key
from domainlock.data.public.fetching import Begin
from domainlock.data.splits import Splitter
from domainlock.data.survey import Survey
from domainlock.errors import ConfigError
from domainlock.runs.lock.config import LockConfig
from domainlock.runs.plan import make_plan


def load_domains(config: LockConfig, size: int, begin: Begin) -> list[Domain]:
    """Authorized ones first."""
    domains = [load_domain(location, name, size, begin(f"Reading {name}")) for location, name in config.names.items()]
    present = {class_key(label) for domain in domains for label in set(domain.labels) if label}
    if absent := [old for old in config.rename if class_key(old) not in present]:
        raise ConfigError(f"No domain has a class '{absent[0]}' to rename.")
    return [domain.renamed(config.rename) for domain in domains]


def check_data(config: LockConfig, begin: Begin) -> Survey:
    """It decodes at the run's size, so the run finds every image in the cache."""
    config = config.located()
    domains = load_domains(config, make_plan(config).image_size, begin)
    splitter = Splitter(config.seed, config.split_by_group)
    return Survey.of(domains[: len(config.source)], domains[len(config.source) :], splitter, config.refusal_rate)
