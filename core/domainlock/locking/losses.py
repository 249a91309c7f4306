"""Losses that several methods share."""

from typing import TYPE_CHECKING

from domainlock.training.losses import label_loss

if TYPE_CHECKING:
    from torch import Tensor


def shifted_label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy of each row against the next class, wrapping around. (n, C), (n,) -> (n,)"""
    return label_loss(logits, (labels + 1) % logits.shape[1])


def capped_divergence(logits: Tensor, labels: Tensor, weight: float) -> Tensor:
    """C · min(1, weight · KL), where KL is the mean cross-entropy over C, the number of classes."""
    return (weight * label_loss(logits, labels).mean()).clamp(max=logits.shape[1])


def squared_mmd(first: Tensor, second: Tensor) -> Tensor:
    """MMD² under five Gaussian kernels, from ¼ to 4 times the mean squared distance wide. (n, d), (n, d) -> ()"""
    import torch

    rows = torch.cat([first, second])
    rows = rows - rows.detach().mean(0)  # Keeps the difference below accurate.
    lengths, count = rows.square().sum(1), len(first)
    distances = (lengths[:, None] + lengths - 2 * rows @ rows.T).clamp(min=0)
    usual = distances.detach().sum() / (len(rows) * (len(rows) - 1)) + 1e-12
    kernel = torch.stack([(-distances / (usual * 2**power)).exp() for power in range(-2, 3)]).sum(0)
    return kernel[:count, :count].mean() + kernel[count:, count:].mean() - 2 * kernel[:count, count:].mean()
