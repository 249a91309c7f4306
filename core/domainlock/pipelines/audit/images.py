"""An audit's images, split as they were when the model was trained."""

from typing import NamedTuple

from torch import Tensor

from domainlock.data.dataset import Dataset
from domainlock.data.layout import class_key
from domainlock.data.splits import Split, Splitter
from domainlock.deciding.model import ModelInfo
from domainlock.errors import DataError
from domainlock.evaluation.records import Setup
from domainlock.pipelines.audit.config import AuditConfig
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.lock.domains import load_domains
from domainlock.progress import Begin


class Origin(NamedTuple):
    """What only the run that made a model knows of it."""

    name: str
    config: LockConfig
    setup: Setup
    splits: dict[str, Split]
    baseline: dict[str, Tensor]


def load_images(config: AuditConfig, info: ModelInfo, origin: Origin | None, begin: Begin) -> tuple[Dataset, bool]:
    """With whether the source's test images are known to be those that the model never saw."""
    splitter = Splitter(info.split.seed, info.split.by_group) if info.split else Splitter(config.seed, False)
    if origin:
        splitter = Splitter(origin.config.seed, origin.config.split_by_group, origin.splits)
    dataset = Dataset.build(*load_domains(config, info.architecture.image_size, begin), splitter)
    if list(map(class_key, dataset.classes)) != list(map(class_key, info.classes)):
        raise DataError(f"The source's classes are not the model's: {', '.join(info.classes[:10])}.")
    if empty := [split.name for split in dataset.domains if not len(split.training)]:
        raise DataError(f"{empty[0]} has too few different images to audit with.")
    is_held_out = bool(info.split and info.split.fingerprints == [split.fingerprint for split in dataset.sources])
    if origin and (is_same := _is_the_runs(dataset, config, origin)) is not None:
        if not is_same or (info.split and not is_held_out):
            raise DataError(
                f"The images are not those that run {origin.name} had, so some of its training images might be tested "
                "on. Put them back, or give the same images with --source and --unauthorized."
            )
        return dataset, True
    return dataset, is_held_out


def _is_the_runs(dataset: Dataset, config: AuditConfig, origin: Origin) -> bool | None:
    """None if the run cannot tell. Before format 3 it has one fingerprint, of all its domains together."""
    setup, locations = origin.setup, origin.config.locations
    if setup.domains[0].fingerprint is None:
        has_its_domains = list(config.unauthorized) == locations[len(origin.config.source) :]
        return setup.fingerprint.startswith(dataset.fingerprint) if has_its_domains else None
    stored = {location: domain.fingerprint for location, domain in zip(locations, setup.domains, strict=True)}
    pairs = zip(config.locations, dataset.domains, strict=True)
    return all(stored.get(location, split.fingerprint) == split.fingerprint for location, split in pairs)
