"""Images that a run keeps for the Authorize page. They stay in its folder, and never enter the model file."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from domainlock.data.selection import Selection, images_of
from domainlock.data.stack import Stack
from domainlock.data.thumbnails import resized
from domainlock.models.tensor_file import read_tensors, write_tensors

_THUMBNAIL_SIDE = 64
_SAMPLES_PER_DOMAIN = 12


@dataclass(frozen=True)
class Gallery:
    file_name: ClassVar[str] = "gallery.safetensors"

    thumbnails: Tensor  # Of authorized training images,
    labels: Tensor  # their classes,
    features: Tensor  # and the model's features of them, of unit length.
    samples: dict[str, Tensor]  # Held-out images of each domain, as the model sees them.

    @classmethod
    def collect(cls, authorized: Selection, labels: Tensor, features: Tensor, held_out: Selection) -> Self:
        samples = {split.name: torch.from_numpy(split.images[rows[:_SAMPLES_PER_DOMAIN]]) for split, rows in held_out}
        return cls(thumbnails_of(images_of(authorized)), labels.cpu(), normalize(features).cpu(), samples)

    def save(self, path: Path) -> None:
        tensors = {"thumbnails": self.thumbnails, "labels": self.labels, "features": self.features.half()}
        samples = {f"samples.{index}": images for index, images in enumerate(self.samples.values())}
        write_tensors(path, tensors | samples, domains=list(self.samples))

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, header = read_tensors(path)
        samples = {name: tensors[f"samples.{index}"] for index, name in enumerate(header["domains"])}
        return cls(tensors["thumbnails"], tensors["labels"], tensors["features"].float(), samples)


def thumbnails_of(images: Stack) -> Tensor:
    side = min(_THUMBNAIL_SIDE, images.shape[1])
    return torch.from_numpy(np.stack([resized(image, side) for part in images.chunks() for image in part]))
