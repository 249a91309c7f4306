"""The figures that the tour shows, worked out from the recorded run."""

from typing import NamedTuple

import torch

from domainlock.data.decoding import Pixels
from domainlock.locking.chi_square import chi_square_divergence, project_on_ball
from domainlock.runs.examiner import Examiner
from domainlock.runs.maps.atlas import Atlas
from domainlock.training.method import label_loss

_BATCH, _HARDEST = 12, 4


class Weighting(NamedTuple):
    """A batch, from its easiest image to its hardest."""

    images: list[Pixels]
    losses: list[float]
    weights: list[float]
    divergence: float


@torch.no_grad()
def weigh_batch(examiner: Examiner, atlas: Atlas, radius: float) -> Weighting:
    """DSO's weights for the authorized images that the unlocked network finds hardest, and a range of others."""
    assert examiner.baseline is not None
    network, rows = examiner.baseline, (atlas.parent_classes >= 0).nonzero()[:, 0]
    logits = network.head(network.features(atlas.before[rows].to(examiner.model.device.where))).cpu()
    losses, order = label_loss(logits, atlas.parent_classes[rows]).sort()
    easier = torch.linspace(0, len(rows) - _HARDEST - 1, _BATCH - _HARDEST).long()
    picks = torch.cat([easier, torch.arange(len(rows) - _HARDEST, len(rows))])
    weights = project_on_ball(losses[picks].double(), radius)
    images = list(atlas.thumbnails[rows[order[picks]]].numpy())
    return Weighting(images, losses[picks].tolist(), weights.tolist(), float(chi_square_divergence(weights)))
