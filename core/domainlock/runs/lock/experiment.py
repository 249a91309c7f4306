"""A run's data and network, loaded and ready to train."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from domainlock.data.dataset import Dataset, SplitDomain
from domainlock.data.domain import load_domain
from domainlock.errors import DataError
from domainlock.locking.supervised import Supervised
from domainlock.models.architecture import Architecture
from domainlock.models.network import Network, StyleHead
from domainlock.runs.lock.config import LockConfig
from domainlock.runs.plan import Plan
from domainlock.runs.reporter import Reporter
from domainlock.runs.selection import Selection, labels_of, picked, training_rows
from domainlock.training.augment import jiggle
from domainlock.training.batches import Pool, Sampler
from domainlock.training.device import Device
from domainlock.training.feature_cache import FeatureCache
from domainlock.training.inference import Progress, describe
from domainlock.training.learner import Schedule
from domainlock.training.side_by_side import Trainer


@dataclass(frozen=True)
class Experiment:
    config: LockConfig
    plan: Plan
    device: Device
    dataset: Dataset
    network: Network
    # By domain: what the trainable part takes. Images stay on the host until a split of them is needed.
    _inputs: dict[str, Tensor]

    @classmethod
    def load(cls, config: LockConfig, plan: Plan, device: Device, reporter: Reporter) -> Self:
        domains = [
            load_domain(location, name, plan.image_size, reporter.begin(f"Reading {name}"))
            for location, name in config.names.items()
        ]
        dataset = Dataset.build(domains[: len(config.source)], domains[len(config.source) :], config.seed)
        reporter.begin("Loading the pretrained weights" if plan.pretrained else "Building the network")
        torch.manual_seed(config.seed)
        architecture = Architecture(
            backbone=plan.backbone,
            image_size=plan.image_size,
            frozen=plan.frozen,
            classes=len(dataset.classes),
        )
        network = device.place(Network(architecture, plan.pretrained))
        inputs = {domain.name: torch.from_numpy(domain.images) for domain in domains}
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

    def make_trainer(self) -> Trainer:
        authorized = self.pool(training_rows(self.dataset.sources))
        if isinstance(self.network.head, StyleHead):
            self.network.head.standardise_on(authorized.inputs)
        if empty := [split.name for split in self.seen if not len(split.training)]:
            raise DataError(f"{empty[0]} has too few different images to train on.")
        return Trainer(
            self.network.trainable(),
            self.config.method,
            Supervised(),
            Schedule(self.plan.steps, self.plan.learning_rate, self.plan.weight_decay),
            Sampler(self.device, self.config.seed, self.plan.batch_size, jiggle if self.config.augment else None),
            authorized,
            # Only the inputs: no unauthorized label reaches training.
            self.pool(training_rows(self.seen)).inputs if self.seen else None,
        )

    def pool(self, selection: Selection) -> Pool:
        inputs = picked(self._inputs, selection)
        return Pool(inputs.to(self.device.where), labels_of(selection).to(self.device.where))

    def descriptions(self, network: Network, selection: Selection, progress: Progress) -> Tensor:
        inputs = picked(self._inputs, selection)
        return inputs if self.plan.frozen else describe(network, inputs, self.device, progress)
