"""From a score to a p-value whose refusal rate holds for new authorized images."""

import torch
from torch import Tensor


def p_values(scores: Tensor, calibration: Tensor) -> Tensor:
    """(1 + the calibration scores at least as high) / (n + 1). `calibration` is sorted, lowest first."""
    at_least = len(calibration) - torch.searchsorted(calibration, scores.contiguous())
    return (1 + at_least).double() / (len(calibration) + 1)


def supported_rate(wanted: float, calibration_images: int) -> float:
    """No p-value is below 1 / (n + 1), so a lower rate would never refuse anything."""
    return max(wanted, 1 / (calibration_images + 1))
