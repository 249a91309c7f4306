"""A pipeline's data and network, loaded and ready to train."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import torch
from torch import Tensor

from domainlock.data.dataset import Dataset
from domainlock.data.selection import Selection, images_of, in_parts, labels_of, stacked
from domainlock.data.stack import Stack
from domainlock.errors import RunError
from domainlock.evaluation.records import Plan
from domainlock.models.architecture import OWN, Architecture
from domainlock.models.device import Device
from domainlock.models.inference import FeatureExtractor
from domainlock.models.network import Network
from domainlock.models.streaming import Streamed, held
from domainlock.pipelines.callback import Callback
from domainlock.pipelines.config import SourceConfig, TrainingConfig
from domainlock.progress import Progress, silent
from domainlock.training.batches import Pool
from domainlock.training.feature_cache import FeatureCache


@dataclass
class Experiment:
    config: TrainingConfig
    callback: Callback
    device: Device
    dataset: Dataset
    network: Network
    cached: dict[str, Stack] = field(default_factory=dict)  # Features by domain, once the backbone is frozen.

    @classmethod
    def of(cls, config: SourceConfig, callback: Callback, plan: Plan, dataset: Dataset, **head: Any) -> Self:
        """With a new network. `head` has the rest of its architecture."""
        device = Device.choose(config.device, config.mixed_precision)
        callback.begin("Loading the pretrained weights" if plan.pretrained else "Building the network")
        torch.manual_seed(config.seed)
        body = plan.model_dump(include={"backbone", "image_size", "frozen"}) | head
        architecture = Architecture(classes=len(dataset.classes), rounded=config.mixed_precision, **body)
        network = device.place(Network(architecture, config.weights or plan.pretrained))
        experiment = cls(config, callback, device, dataset, network)
        if plan.frozen:
            experiment.cached = experiment.compute_features()
        return experiment

    def fingerprint(self, weights: str) -> str:
        """Of the images, and of the weights that training starts from. An earlier try must have had the same."""
        own = self.network.backbone.digest() if self.network.architecture.backbone.startswith(OWN) else ""
        fingerprint, earlier = self.dataset.fingerprint + weights + own, self.callback.earlier_setup
        if earlier and earlier.fingerprint != fingerprint:
            raise RunError(
                "The images have changed since the run began, or the weights that it started from have. "
                "Put them back, or start a new run."
            )
        return fingerprint

    def compute_features(self, copy: int = 0, on_disk: bool = True) -> dict[str, Stack]:
        """Of every image, or of its augmented copy of that number."""
        cache, begin = FeatureCache(self.network, self.device, on_disk), self.callback.begin
        return {
            split.name: cache.features(split.images, begin(f"Computing features of {split.name}"), copy)
            for split in self.dataset.domains
        }

    def pool(self, selection: Selection) -> Pool:
        """Of what the part that trains takes."""
        inputs = stacked(self.cached, selection) if self.cached else images_of(selection)
        return Pool(held(inputs, self.device.where), labels_of(selection).to(self.device.where))

    def features(self, selection: Selection, progress: Progress = silent, network: Network | None = None) -> Tensor:
        if self.cached:
            return Streamed(stacked(self.cached, selection), self.device.where)[:]
        return FeatureExtractor(network or self.network, self.device)(Streamed(images_of(selection)), progress)

    def pooled(self, selection: Selection, cached: Mapping[str, Stack]) -> Tensor:
        """The pooled features alone, which take a fraction of the memory."""
        parts = (Streamed(stacked(cached, part), self.device.where)[:] for part in in_parts(selection))
        return torch.cat([self.network.pooled(part).clone() for part in parts])

    def features_of(self, images: Stack, progress: Progress = silent, network: Network | None = None) -> Tensor:
        """Of images that are in no domain. A frozen backbone's are kept for the next run."""
        cache = FeatureCache(network or self.network, self.device, on_disk=self.network.architecture.frozen)
        return Streamed(cache.features(images, progress), self.device.where)[:]
