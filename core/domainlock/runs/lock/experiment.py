"""A run's data and network, loaded and ready to train."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from domainlock.data.dataset import Dataset, SplitDomain
from domainlock.data.domain import typical_side
from domainlock.data.splits import Splitter
from domainlock.data.stack import Stack
from domainlock.errors import DataError
from domainlock.locking.resaving import resave_all
from domainlock.locking.supervised import Supervised
from domainlock.models.architecture import Architecture
from domainlock.models.heads import StyleHead
from domainlock.models.network import Network
from domainlock.runs.lock.config import LockConfig
from domainlock.runs.lock.data_check import load_domains
from domainlock.runs.plan import Plan
from domainlock.runs.reporter import Reporter
from domainlock.runs.selection import Selection, images_of, labels_of, picked, stacked, thinned, training_rows
from domainlock.training.augment import jiggle
from domainlock.training.batches import Pool, Sampler
from domainlock.training.device import Device
from domainlock.training.feature_cache import FeatureCache
from domainlock.training.inference import Describer, Progress
from domainlock.training.learner import Schedule
from domainlock.training.side_by_side import Trainer
from domainlock.training.step import Material
from domainlock.training.streaming import Streamed, as_stack, held
from domainlock.training.workshop import Workshop

_STANDARDISING_IMAGES = 8000


@dataclass(frozen=True)
class Experiment:
    config: LockConfig
    plan: Plan
    device: Device
    dataset: Dataset
    network: Network
    _inputs: dict[str, Stack]  # By domain: what the trainable part takes.

    @classmethod
    def load(cls, config: LockConfig, plan: Plan, splitter: Splitter, device: Device, reporter: Reporter) -> Self:
        domains = load_domains(config, plan.image_size, reporter.begin)
        reporter.begin("Splitting the images")
        dataset = Dataset.build(domains[: len(config.source)], domains[len(config.source) :], splitter)
        reporter.begin("Loading the pretrained weights" if plan.pretrained else "Building the network")
        torch.manual_seed(config.seed)
        architecture = Architecture(
            backbone=plan.backbone,
            image_size=plan.image_size,
            frozen=plan.frozen,
            classes=len(dataset.classes),
            refuses=config.method.refuses,
            rounded=config.mixed_precision,
        )
        network = device.place(Network(architecture, config.weights or plan.pretrained))
        inputs = {domain.name: domain.images for domain in domains}
        if plan.frozen:
            cache = FeatureCache(network, device)
            for name, images in inputs.items():
                progress = reporter.begin(f"Computing features of {name}")
                inputs[name] = cache.descriptions(images, progress)
        return cls(config, plan, device, dataset, network, inputs)

    @property
    def seen(self) -> list[SplitDomain]:
        names = {self.config.names[location] for location in self.config.seen}
        return [split for split in self.dataset.domains if split.name in names]

    def make_trainer(self, reporter: Reporter) -> Trainer:
        plan, training = self.plan, training_rows(self.dataset.sources)
        if isinstance(self.network.head, StyleHead):
            sample = thinned(training, _STANDARDISING_IMAGES)
            self.network.head.standardise_on(picked(self._inputs, sample, self.device.where))
        authorized = self.pool(training).balanced() if self.config.balance_classes else self.pool(training)
        return Trainer(
            self.network.trainable(),
            self.config.method,
            Supervised(),
            Schedule(plan.steps, plan.learning_rate, plan.weight_decay),
            Sampler(self.device, self.config.seed, plan.batch_size, jiggle if self.config.augment else None),
            Material(authorized, self._unauthorized_pool(), self._made_pools(reporter), plan.label_smoothing),
        )

    def pool(self, selection: Selection) -> Pool:
        return Pool(
            held(stacked(self._inputs, selection), self.device.where), labels_of(selection).to(self.device.where)
        )

    def descriptions(self, network: Network, selection: Selection, progress: Progress) -> Tensor:
        if self.plan.frozen:
            return picked(self._inputs, selection, self.device.where)
        return Describer(network, self.device)(Streamed(images_of(selection)), progress)

    def resaved_descriptions(self, selection: Selection, progress: Progress) -> Tensor:
        with self._seeded():
            images = as_stack(resave_all(Streamed(images_of(selection)), progress, self._file_side))
        cache = FeatureCache(self.network, self.device, on_disk=self.plan.frozen)
        return Streamed(cache.descriptions(images, progress), self.device.where)[:]

    @cached_property
    def _file_side(self) -> int:
        return int(typical_side(self.config.source))

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.config.seed)
            yield

    def _unauthorized_pool(self) -> Pool | None:
        if not self.seen:
            return None
        method, selection = self.config.method, training_rows(self.seen)
        if empty := [split.name for split in self.seen if not len(split.training)]:
            raise DataError(f"{empty[0]} has too few different images to train on.")
        if not method.reads_unauthorized_labels:
            pool = self.pool(selection)
            return Pool(pool.inputs, torch.zeros_like(pool.labels))
        labelled = [(split, rows[split.labels[rows] >= 0]) for split, rows in selection]
        if empty := [split.name for split, rows in labelled if not len(rows)]:
            raise DataError(
                f"{method.name} needs labels, and {empty[0]} has no folder named after an authorized class. "
                "seal-targeted and tdso need none."
            )
        return self.pool(labelled)

    def _made_pools(self, reporter: Reporter) -> dict[str, Pool]:
        """The images that the method makes from the authorized training images, and from nothing else."""
        if not self.config.method.makes_images():
            return {}
        selection, progress = training_rows(self.dataset.sources), reporter.begin("Making negatives")
        images, labels = Streamed(images_of(selection)), labels_of(selection)
        with self._seeded():
            workshop = Workshop(images, labels, self._file_side, self.plan.frozen, self.device, progress)
            made = self.config.method.make_images(workshop)
        cache, pools = FeatureCache(self.network, self.device), {}
        for name, pool in made.items():
            inputs = as_stack(pool.inputs)
            if self.plan.frozen:
                inputs = cache.descriptions(inputs, reporter.begin(f"Computing features of the {name} images"))
            pools[name] = Pool(held(inputs, self.device.where), pool.labels.to(self.device.where))
        return pools
