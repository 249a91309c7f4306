"""What a lock keeps for its map while it trains: its restyled negatives, and the frames of the moving map."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from domainlock.data.selection import labels_of, rows_of
from domainlock.evaluation.gallery import thumbnails_of
from domainlock.models.network import Network
from domainlock.models.streaming import as_stack
from domainlock.pipelines.experiment import Experiment
from domainlock.pipelines.lock.measuring import training_passes
from domainlock.pipelines.map.film import FRAMES, MOST_FILMED, Film
from domainlock.pipelines.map.kept_negatives import MOST_NEGATIVES, NEGATIVES, KeptNegatives
from domainlock.pipelines.map.sample import Caption, MapSample, captions_of
from domainlock.training.side_by_side import SideBySide

_SHARE_OF_WORK = 0.02
_FEWEST_FILMED = 80


@dataclass
class RestyledSample:
    images: Tensor | None = None
    parents: list[int] = field(default_factory=list)  # Rows of the authorized pool.

    def take(self, images: Tensor, parents: Tensor) -> None:
        """Evenly, since neighbours share their style."""
        rows = torch.linspace(0, len(images) - 1, min(MOST_NEGATIVES, len(images))).long()
        self.images, self.parents = images[rows], parents[rows].tolist()

    def keep(self, experiment: Experiment, baseline: Network) -> None:
        if self.images is None or not self.parents:
            return
        images, originals = as_stack(self.images), captions_of(rows_of(experiment.dataset.sources, "training"))
        captions = [
            Caption(NEGATIVES, f"{originals[row].file}, restyled", originals[row].label) for row in self.parents
        ]
        after, is_shared = experiment.features_of(images).cpu(), baseline.backbone is experiment.network.backbone
        before = after if is_shared else experiment.features_of(images, network=baseline).cpu()
        sample = MapSample(captions, thumbnails_of(images), torch.full((len(images),), -1), after, before)
        experiment.callback.keep(KeptNegatives.of_images(sample))


def lock_film(experiment: Experiment, trainer: SideBySide) -> Film:
    """Of held-out images, from where the lock starts."""
    domains, steps = experiment.dataset.domains, trainer.schedule.steps
    count = int(np.clip(_SHARE_OF_WORK * training_passes(trainer) / FRAMES, _FEWEST_FILMED, MOST_FILMED))
    sides = Counter(split.authorized for split in domains)  # Each side gets half, so that its classes can be seen.
    shares = [max(1, count // (len(sides) * sides[split.authorized])) for split in domains]
    filmed = [(split, split.scored(split.test)[:share]) for split, share in zip(domains, shares, strict=True)]
    labels, is_authorized = labels_of(filmed), torch.tensor([split.authorized for split, rows in filmed for _ in rows])

    def describe(answers: Tensor) -> str:
        scored = {"authorized": is_authorized & (labels >= 0), "unauthorized": ~is_authorized & (labels >= 0)}
        right = {side: (answers == labels)[rows].float().mean() for side, rows in scored.items() if rows.any()}
        return "Right: " + ", ".join(f"{share:.0%} of {side}" for side, share in right.items())

    inputs, start = [experiment.pool(filmed).inputs], trainer.shared_steps % steps  # Without a lock, all are shared.
    return Film(experiment.callback, trainer, trainer.averaged.module, inputs, captions_of(filmed), describe, start)
