"""Decisions with the evidence around them, which only a run's own folder can give."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np
import torch

from domainlock.analysis.embedding import nearest
from domainlock.data.decoding import Pixels
from domainlock.deciding.decision import Decision
from domainlock.deciding.inputs import Item, gather
from domainlock.deciding.model import Checked, LockedModel
from domainlock.models.tensor_file import read_tensors
from domainlock.runs.gallery import Gallery
from domainlock.runs.kinds import ImportedRun
from domainlock.runs.run import Run
from domainlock.training.inference import Describer

_NEIGHBOURS = 4


@dataclass(frozen=True)
class Examination:
    decision: Decision
    pixels: Pixels | None = None  # As the model saw the image.
    unlocked_answer: str | None = None
    locked_answer: str | None = None
    neighbours: list[tuple[Pixels, str]] = field(default_factory=list)

    def row(self) -> dict[str, object]:
        return asdict(self.decision) | {
            "unlocked_answer": self.unlocked_answer,
            "locked_answer": self.locked_answer,
        }


class Examiner:
    """An imported model comes with no gallery and no baseline."""

    def __init__(self, run: Run, device: str = "auto") -> None:
        self.model = LockedModel.load(run.model_file, device)
        self.gallery = self.baseline = None
        if not isinstance(run, ImportedRun):
            self.gallery = Gallery.load(run.gallery_file)
            self.baseline = self.model.network.with_weights(read_tensors(run.baseline_file)[0])

    def examine(self, images: Iterable[Item]) -> list[Examination]:
        return [found for checked in self.model.check_in_parts(gather(images)) for found in self._evidence(checked)]

    @property
    def domains(self) -> list[str]:
        """Those that it has samples of, by the names that they had when the run was made."""
        return list(self.gallery.samples) if self.gallery else []

    def examine_samples(self, domains: list[str], total: int) -> list[Examination]:
        """About `total` held-out images, from each domain in turn."""
        samples = self.gallery.samples if self.gallery else {}
        return self.examine(
            (f"{name}, sample {index + 1}", samples[name][index].numpy())
            for index in range(max(1, total // max(1, len(domains))))
            for name in domains
            if index < len(samples[name])
        )

    def _evidence(self, checked: Checked) -> list[Examination]:
        locked = self.model.answers_in_words(self.model.network, checked.descriptions)
        evidence = zip(checked.pixels, self._unlocked(checked), locked, self._neighbours(checked), strict=True)
        return [
            Examination(decision) if decision.decision == "unreadable" else Examination(decision, *next(evidence))
            for decision in checked.decisions
        ]

    def _unlocked(self, checked: Checked) -> Sequence[str | None]:
        if self.baseline is None or not checked.pixels:
            return [None] * len(checked.pixels)
        view = checked.descriptions
        if self.baseline.backbone is not self.model.network.backbone:
            view = self._unlocked_describer(torch.from_numpy(np.stack(checked.pixels)))
        return self.model.answers_in_words(self.baseline, view)

    @cached_property
    def _unlocked_describer(self) -> Describer:
        assert self.baseline is not None
        return Describer(self.baseline, self.model.device)

    def _neighbours(self, checked: Checked) -> list[list[tuple[Pixels, str]]]:
        if (gallery := self.gallery) is None:
            return [[] for _ in checked.pixels]
        _, found = nearest(self.model.network.features(checked.descriptions).cpu(), gallery.features, _NEIGHBOURS)
        return [
            [(gallery.thumbnails[row].numpy(), self.model.class_name(int(gallery.labels[row]))) for row in rows]
            for rows in found.tolist()
        ]
