"""An audit's images, split as they were when the model was trained."""

from domainlock.data.dataset import Dataset
from domainlock.data.domain import load_domain
from domainlock.data.layout import class_key
from domainlock.data.splits import Splitter, load_splits
from domainlock.deciding.model import LockedModel
from domainlock.errors import DataError
from domainlock.runs.audit.config import AuditConfig
from domainlock.runs.kinds import LockRun
from domainlock.runs.reporter import Reporter


def load_images(
    config: AuditConfig, model: LockedModel, lock: LockRun | None, reporter: Reporter
) -> tuple[Dataset, bool]:
    """With whether the source's test images are known to be those that the model never saw."""
    info = model.info
    domains = [
        load_domain(location, name, info.architecture.image_size, reporter.begin(f"Reading {name}")).renamed(
            config.rename
        )
        for location, name in config.names.items()
    ]
    if lock:
        splitter = Splitter(lock.config.seed, lock.config.split_by_group, load_splits(lock.split_file))
    else:
        splitter = Splitter(info.split.seed, info.split.by_group) if info.split else Splitter(config.seed, False)
    dataset = Dataset.build(domains[: len(config.source)], domains[len(config.source) :], splitter)
    if list(map(class_key, dataset.classes)) != list(map(class_key, info.classes)):
        raise DataError(f"The source's classes are not the model's: {', '.join(info.classes[:10])}.")
    if empty := [split.name for split in dataset.domains if not len(split.training)]:
        raise DataError(f"{empty[0]} has too few different images to audit with.")
    is_held_out = bool(info.split and info.split.fingerprints == [split.fingerprint for split in dataset.sources])
    if lock and (is_same := _is_the_runs(dataset, config, lock)) is not None:
        if not is_same or (info.split and not is_held_out):
            raise DataError(
                f"The images are not those that run {lock.id} had, so some of its training images might be tested on. "
                "Put them back, or give the same images with --source and --unauthorized."
            )
        return dataset, True
    return dataset, is_held_out


def _is_the_runs(dataset: Dataset, config: AuditConfig, lock: LockRun) -> bool | None:
    """None if the run cannot tell. Before format 3 it has one fingerprint, of all its domains together."""
    if (setup := lock.setup) is None:
        raise DataError(f"The setup.json of run {lock.id} is damaged, so its images cannot be checked.")
    if setup.domains[0].fingerprint is None:
        has_its_domains = list(config.unauthorized) == lock.config.locations[len(lock.config.source) :]
        return setup.fingerprint.startswith(dataset.fingerprint) if has_its_domains else None
    stored = {
        location: domain.fingerprint for location, domain in zip(lock.config.locations, setup.domains, strict=True)
    }
    pairs = zip(config.locations, dataset.domains, strict=True)
    return all(stored.get(location, split.fingerprint) == split.fingerprint for location, split in pairs)
