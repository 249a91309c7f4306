"""Images that a run keeps for its pages. They stay in the run's folder, and never enter the model file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from domainlock.data.dataset import Dataset
from domainlock.data.thumbnails import resized
from domainlock.models.tensor_file import prefixed, read_tensors, under, write_tensors
from domainlock.runs.experiment import Selection, labels_of

_THUMBNAIL_SIDE = 64
_SAMPLES_PER_DOMAIN = 12


@dataclass(frozen=True)
class Gallery:
    thumbnails: Tensor  # Of authorized training images,
    labels: Tensor  # their classes,
    features: Tensor  # and the locked network's features of them, of unit length.
    samples: dict[str, Tensor]  # Held-out images of each domain, as the model sees them.

    @classmethod
    def collect(cls, dataset: Dataset, authorized: Selection, features: Tensor) -> Self:
        side = min(_THUMBNAIL_SIDE, dataset.sources[0].images.shape[1])
        thumbnails = np.stack(
            [resized(split.images[row], side) for split, rows in authorized for row in rows]
        )
        samples = {
            split.name: torch.from_numpy(split.images[split.test[:_SAMPLES_PER_DOMAIN]])
            for split in dataset.domains
        }
        return cls(torch.from_numpy(thumbnails), labels_of(authorized), normalize(features).cpu(), samples)

    def nearest(self, features: Tensor, count: int) -> Tensor:
        """The most similar authorized images by cosine. (n, width) -> (n, count)"""
        return (features.cpu() @ self.features.T).topk(min(count, len(self.features))).indices

    def save(self, path: Path) -> None:
        tensors = {"thumbnails": self.thumbnails, "labels": self.labels, "features": self.features.half()}
        write_tensors(path, tensors | prefixed("samples", self.samples))

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, _ = read_tensors(path)
        return cls(
            tensors["thumbnails"], tensors["labels"], tensors["features"].float(), under("samples", tensors)
        )
