"""From a score to a p-value whose refusal rate holds for new authorized images."""

import torch
from torch import Tensor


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


def tolerant_scores(calibration: Tensor, changed: Tensor, slack: int = 1) -> Tensor:
    """Raised until no more of the changed images would be refused than `slack` times the rate, whatever that is.

    `calibration` is in ascending order, and `changed` has a score for each changed image.
    """
    shares = torch.arange(len(calibration), 0, -1) * slack / (len(calibration) + 1)
    ranks = (shares * (len(changed) + 1)).long().clamp(1, len(changed))
    return calibration.maximum(changed.sort(descending=True).values[ranks - 1])
