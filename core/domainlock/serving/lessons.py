"""The figures that the tour shows, worked out from the recorded run."""

from typing import NamedTuple

import torch

from domainlock.data.decoding import Pixels
from domainlock.evaluation.explaining import Explainer
from domainlock.locking.chi_square import chi_square_divergence, project_on_ball
from domainlock.pipelines.map.sample import MapSample
from domainlock.training.losses import label_loss

_BATCH, _HARDEST = 12, 4


class Weighting(NamedTuple):
    """A batch, from its easiest image to its hardest."""

    images: list[Pixels]
    losses: list[float]
    weights: list[float]
    divergence: float


def weigh_batch(explainer: Explainer, sample: MapSample, radius: float) -> Weighting:
    """DSO's weights for the authorized images that the unlocked network finds hardest, and a range of others."""
    assert explainer.baseline is not None
    network, rows = explainer.baseline, (sample.parent_classes >= 0).nonzero()[:, 0]
    logits = network.read(sample.before[rows].to(explainer.model.device.where)).logits.cpu()
    losses, order = label_loss(logits, sample.parent_classes[rows]).sort()
    easier = torch.linspace(0, len(rows) - _HARDEST - 1, _BATCH - _HARDEST).long()
    picks = torch.cat([easier, torch.arange(len(rows) - _HARDEST, len(rows))])
    weights = project_on_ball(losses[picks].double(), radius)
    images = list(sample.thumbnails[rows[order[picks]]].numpy())
    return Weighting(images, losses[picks].tolist(), weights.tolist(), float(chi_square_divergence(weights)))
