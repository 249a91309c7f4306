"""From a score to a p-value whose refusal rate holds for new authorized images."""

import torch
from torch import Tensor

from domainlock.data.refusal_rate import supported_rate

_TOLERATED_RISE = 0.05


def p_values(scores: Tensor, calibration: Tensor) -> Tensor:
    """(1 + the calibration scores at least as high) / (n + 1)."""
    at_least = (calibration >= scores[:, None]).sum(1)  # ONNX has no sorted search.
    return (1 + at_least).double() / (len(calibration) + 1)


def calibration_scores(scores: Tensor, groups: Tensor) -> Tensor:
    """One score for each group of near-duplicates, in ascending order. `groups` numbers them from 0.

    They are quantiles of all the scores, in which every group weighs the same. The p-values that follow are those of
    hierarchical conformal prediction, rounded up, and so hold for an image of a new group.
    """
    scores, order = scores.sort(descending=True)
    sizes = groups.bincount()
    weight_down_to = (1 / sizes.double())[groups[order]].cumsum(0)
    return scores[torch.searchsorted(weight_down_to, torch.arange(len(sizes)).double() + 1e-6)].flip(0)


def threshold(calibration: Tensor, wanted: float) -> float:
    """Scores above this, and no others, have a p-value at or below the supported rate. Any order will do."""
    calibration = calibration.sort().values
    possible = torch.arange(1, len(calibration) + 1).double() / (len(calibration) + 1)
    return float(calibration[-int((possible <= supported_rate(wanted, len(calibration))).sum())])


def worst_case_scores(clean: Tensor, resaved: Tensor, wanted: float) -> Tensor:
    """Calibration scores under which saving an authorized image again does not get it refused.

    If it would, by more than a few points, each image counts with the higher of its two scores. That only ever
    lowers the refusal rate.
    """
    limit = threshold(clean, wanted)
    added = (resaved > limit).double().mean() - (clean > limit).double().mean()
    return clean.maximum(resaved) if added > _TOLERATED_RISE else clean
