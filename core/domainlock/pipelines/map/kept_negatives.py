"""Some of the negatives that a run trained on, kept for its map."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, Self

import torch
from torch import Tensor

from domainlock.inheriting.settings import NegativeKind, VendorSettings
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.pipelines.map.sample import Caption, MapSample

MOST_NEGATIVES = 240
NEGATIVES = "negatives"  # Their domain, in a caption.
_USUAL_PERCENT = VendorSettings().splice_percent


class NegativeRecipe(NamedTuple):
    kind: NegativeKind | Literal["restyle", "none"]
    percent: float = _USUAL_PERCENT

    @property
    def changed_percent(self) -> float:
        """Of the activations, or 0 if these negatives are not made from features."""
        return {"interpolate": 100, "restyle": 0, "none": 0}.get(self.kind, self.percent)

    def makes_the_same_as(self, other: NegativeRecipe) -> bool:
        return (self.kind, self.changed_percent) == (other.kind, other.changed_percent)


@dataclass(frozen=True)
class KeptNegatives:
    file_name: ClassVar[str] = "negatives.safetensors"

    recipe: NegativeRecipe
    sample: MapSample  # Only restyled ones have thumbnails.
    # Only those made from features have these:
    parents: Tensor  # (n, 2): rows of the map's images.
    clusters: Tensor  # (n,): K-means classes, from 0.

    @classmethod
    def of_features(cls, recipe: NegativeRecipe, features: Tensor, parents: Tensor, clusters: Tensor) -> Self:
        count, features = len(features), features.cpu().clone()
        captions = [Caption(NEGATIVES, f"negative {number + 1}", None) for number in range(count)]
        sample = MapSample(captions, torch.zeros(0, dtype=torch.uint8), torch.full((count,), -1), features, features)
        return cls(recipe, sample, parents.cpu(), clusters.cpu())

    @classmethod
    def of_images(cls, sample: MapSample) -> Self:
        nothing = torch.zeros(0, dtype=torch.long)
        return cls(NegativeRecipe("restyle"), sample, nothing.view(0, 2), nothing)

    def save(self, path: Path, compact: bool = False) -> None:
        tensors = self.sample.tensors(compact) | {"parents": self.parents, "clusters": self.clusters}
        write_tensors(path, tensors, captions=self.sample.captions, recipe=self.recipe)

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, header = read_tensors(path)
        sample = MapSample.from_tensors(tensors, header["captions"])
        return cls(NegativeRecipe(*header["recipe"]), sample, tensors["parents"], tensors["clusters"])
