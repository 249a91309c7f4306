"""Losses that several methods share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from domainlock.training.method import label_loss

if TYPE_CHECKING:
    from torch import Tensor


def shifted_label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy of each row against the next class, wrapping around. (n, C), (n,) -> (n,)"""
    return label_loss(logits, (labels + 1) % logits.shape[1])
