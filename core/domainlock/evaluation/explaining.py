"""Decisions with the evidence around them: the baseline's answer, and similar training images."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch.nn.functional import normalize

from domainlock.data.decoding import Pixels
from domainlock.deciding.decision import Decision
from domainlock.deciding.heat_map import overlaid
from domainlock.deciding.inputs import Item, gather
from domainlock.deciding.model import Checked, LockedModel
from domainlock.evaluation.embedding import nearest
from domainlock.evaluation.gallery import Gallery
from domainlock.models.inference import FeatureExtractor
from domainlock.models.network import Network

_NEIGHBOURS = 4


@dataclass(frozen=True)
class Explanation:
    decision: Decision
    pixels: Pixels | None = None  # As the model saw the image.
    unlocked_answer: str | None = None
    locked_answer: str | None = None
    neighbours: list[tuple[Pixels, str]] = field(default_factory=list)
    heat_of: Callable[[Pixels], torch.Tensor | None] = field(default=lambda _: None, repr=False, compare=False)

    @cached_property
    def heat_map(self) -> Pixels | None:
        """A refused image, glowing where it is unlike the authorized ones. It costs a pass, so it is made on demand.

        None if no single part of it is unusual, or the model cannot tell.
        """
        if self.pixels is None or self.decision.decision != "unauthorized":
            return None
        heat = self.heat_of(self.pixels)
        return overlaid(self.pixels, heat) if heat is not None and heat.any() else None

    def row(self) -> dict[str, object]:
        return self.decision.row() | {"unlocked_answer": self.unlocked_answer, "locked_answer": self.locked_answer}


@dataclass
class Explainer:
    """An imported model comes with no gallery and no baseline."""

    model: LockedModel
    gallery: Gallery | None = None
    baseline: Network | None = None

    def explain(self, images: Iterable[Item]) -> list[Explanation]:
        return [found for checked in self.model.check_in_parts(gather(images)) for found in self._evidence(checked)]

    @property
    def domains(self) -> list[str]:
        """Those that it has samples of, by the names that they had when the run was made."""
        return list(self.gallery.samples) if self.gallery else []

    def explain_samples(self, domains: list[str], total: int) -> list[Explanation]:
        """About `total` held-out images, from each domain in turn."""
        samples, each = self.gallery.samples if self.gallery else {}, max(1, total // max(1, len(domains)))
        turns = [(name, index) for index in range(each) for name in domains if index < len(samples[name])]
        return self.explain((f"{name}, sample {index + 1}", samples[name][index].numpy()) for name, index in turns)

    def _evidence(self, checked: Checked) -> list[Explanation]:
        locked = self.model.answers_in_words(self.model.network, checked.features)
        evidence = zip(checked.pixels, self._unlocked(checked), locked, self._neighbours(checked), strict=True)
        return [
            Explanation(decision)
            if decision.decision == "unreadable"
            else Explanation(decision, *next(evidence), self.model.heat_map)
            for decision in checked.decisions
        ]

    def _unlocked(self, checked: Checked) -> Sequence[str | None]:
        if self.baseline is None or not checked.pixels:
            return [None] * len(checked.pixels)
        view = checked.features
        if self.baseline.backbone is not self.model.network.backbone:
            view = self._unlocked_extractor(torch.from_numpy(np.stack(checked.pixels)))
        return self.model.answers_in_words(self.baseline, view)

    @cached_property
    def _unlocked_extractor(self) -> FeatureExtractor:
        assert self.baseline is not None
        return FeatureExtractor(self.baseline, self.model.device)

    def _neighbours(self, checked: Checked) -> list[list[tuple[Pixels, str]]]:
        if (gallery := self.gallery) is None:
            return [[] for _ in checked.pixels]
        directions = normalize(self.model.network.pooled(checked.features).cpu())
        _, found = nearest(directions, gallery.features, _NEIGHBOURS)
        return [
            [(gallery.thumbnails[row].numpy(), self.model.class_name(int(gallery.labels[row]))) for row in rows]
            for rows in found.tolist()
        ]
