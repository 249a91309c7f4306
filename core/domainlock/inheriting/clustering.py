"""K-means on the device, with no copy of the rows."""

import torch
from torch import Tensor

_ROUNDS = 15


def k_means(rows: Tensor, clusters: int) -> Tensor:
    """Lloyd's algorithm, from the first rows as centres, so the rows should be in random order. -> (n,)"""
    centres = rows[:clusters]
    for _ in range(_ROUNDS):
        members = torch.addmm(centres.square().sum(1), rows, centres.T, alpha=-2).argmin(1)
        sizes = members.bincount(minlength=len(centres))[:, None]
        means = torch.zeros_like(centres).index_add_(0, members, rows) / sizes.clamp(min=1)
        centres = means.where(sizes > 0, centres)
    return members
