"""The losses of Kundu et al. Logits have the C known classes first, and the K negative ones after them."""

from typing import TYPE_CHECKING

from domainlock.training.losses import entropy

if TYPE_CHECKING:
    from torch import Tensor


def merge_negatives(logits: Tensor, classes: int) -> Tensor:
    """One logit for "unknown", with the negative classes' whole probability. (n, C + K) -> (n, C + 1)"""
    merged = logits[:, : classes + 1].clone()
    merged[:, classes] = logits[:, classes:].logsumexp(1)
    return merged


def separation_loss(logits: Tensor, weights: Tensor, classes: int) -> Tensor:
    """−w′ log ŝ − (1 − w′) log(1 − ŝ), where ŝ is the probability of all known classes. -> (n,)"""
    log_p = logits.log_softmax(1)
    return -weights * log_p[:, :classes].logsumexp(1) - (1 - weights) * log_p[:, classes:].logsumexp(1)


def sharpening_loss(logits: Tensor, weights: Tensor, classes: int) -> Tensor:
    """w′·H(softmax G_s) + (1 − w′)·H(softmax G_n). -> (n,)"""
    return weights * entropy(logits[:, :classes]) + (1 - weights) * entropy(logits[:, classes:])
