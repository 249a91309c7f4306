"""The images on a run's map, with what each of its two networks' backbones makes of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor

from domainlock.data.selection import Selection, images_of
from domainlock.evaluation.gallery import thumbnails_of
from domainlock.models.tensor_file import read_tensors, write_tensors

MOST_IMAGES = 1200


class Caption(NamedTuple):
    domain: str
    file: str
    label: str | None


def captions_of(selection: Selection) -> list[Caption]:
    images = [(split.domain, row) for split, rows in selection for row in rows]
    return [Caption(domain.name, domain.files[row], domain.labels[row]) for domain, row in images]


@dataclass(frozen=True)
class MapSample:
    file_name: ClassVar[str] = "atlas.safetensors"

    captions: list[Caption]
    thumbnails: Tensor
    parent_classes: Tensor  # The class of each image that a negative may be made from, and otherwise -1.
    after: Tensor  # Features.
    before: Tensor  # The same tensor, where the two networks share their backbone.

    @classmethod
    def of(cls, selection: Selection, parent_classes: Tensor, after: Tensor, before: Tensor | None = None) -> Self:
        captions = captions_of(selection)
        after = after.cpu().clone()
        before = after if before is None else before.cpu().clone()
        return cls(captions, thumbnails_of(images_of(selection)), parent_classes.cpu(), after, before)

    @classmethod
    def joined(cls, parts: Sequence[MapSample]) -> Self:
        names = "thumbnails", "parent_classes", "after", "before"
        thumbnails, classes, after, before = (torch.cat([getattr(part, name) for part in parts]) for name in names)
        before = after if all(part.before is part.after for part in parts) else before
        return cls([caption for part in parts for caption in part.captions], thumbnails, classes, after, before)

    def select(self, rows: Sequence[int]) -> MapSample:
        after, captions = self.after[rows], [self.captions[row] for row in rows]
        before = after if self.before is self.after else self.before[rows]
        return MapSample(captions, self.thumbnails[rows], self.parent_classes[rows], after, before)

    def tensors(self, compact: bool = False) -> dict[str, Tensor]:
        views = {"after": self.after} | ({} if self.before is self.after else {"before": self.before})
        tensors = {name: view.half() if compact else view for name, view in views.items()}
        return tensors | {"thumbnails": self.thumbnails, "parent_classes": self.parent_classes}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor], captions: Sequence[Any]) -> Self:
        after = tensors["after"].float()
        before = tensors["before"].float() if "before" in tensors else after
        return cls([Caption(*row) for row in captions], tensors["thumbnails"], tensors["parent_classes"], after, before)

    def save(self, path: Path, compact: bool = False) -> None:
        write_tensors(path, self.tensors(compact), captions=self.captions)

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, header = read_tensors(path)
        return cls.from_tensors(tensors, header["captions"])
