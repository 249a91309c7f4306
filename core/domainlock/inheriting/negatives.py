"""Negatives: features of no class, made from two classes' and clustered (Kundu et al., Algorithm 2 and Section 3)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from domainlock.inheriting.settings import NegativeKind

_AT_ONCE = 2048
_ROUNDS = 15


@dataclass(frozen=True)
class Negatives:
    features: Tensor  # (n, width)
    parents: Tensor  # (n, 2): rows of different classes. Suppression uses only the first.

    @classmethod
    def make(cls, features: Tensor, labels: Tensor, kind: NegativeKind, percent: float, count: int, seed: int) -> Self:
        """The parents depend on the labels and the seed alone, so they stay when the kind or d changes."""
        random = np.random.default_rng(seed)
        parents = _draw_parents(labels.cpu(), count, random).to(features.device)
        amounts = random.beta(2, 2, count) if kind == "interpolate" else random.uniform(0.2, 0.3, count)
        gammas = torch.from_numpy(amounts[:, None]).to(features)
        top = most_active(features, percent)
        made = features.new_empty(count, features.shape[1])
        for part, pairs, gamma in zip(*(rows.split(_AT_ONCE) for rows in (made, parents, gammas)), strict=True):
            first, second, mask = features[pairs[:, 0]], features[pairs[:, 1]], top[pairs[:, 0]]
            if kind == "splice":
                part.copy_(second.where(mask, first))
            elif kind == "suppress":
                part.copy_((gamma * first).where(mask, first))
            else:
                part.copy_(second.lerp(first, gamma))
        return cls(made, parents)


def most_active(features: Tensor, percent: float) -> Tensor:
    """Marks the top d% of each row's activations. (n, width) -> (n, width)"""
    count = max(1, round(features.shape[1] * percent / 100))
    return torch.zeros_like(features, dtype=torch.bool).scatter_(1, features.topk(count).indices, True)


def _draw_parents(labels: Tensor, count: int, random: np.random.Generator) -> Tensor:
    """The first at random, and the second at random from the other classes."""
    ordered, rows = labels.sort(stable=True)
    first = torch.from_numpy(random.integers(len(labels), size=count))
    start, end = (torch.searchsorted(ordered, labels[first], right=right) for right in (False, True))
    place = torch.from_numpy(random.integers((len(labels) - (end - start)).numpy()))
    return torch.stack([first, rows[place + (place >= start) * (end - start)]], dim=1)


def k_means(rows: Tensor, clusters: int) -> Tensor:
    """Lloyd's algorithm, from the first rows as centres, so the rows should be in random order. -> (n,)"""
    centres = rows[:clusters]
    for _ in range(_ROUNDS):
        members = torch.addmm(centres.square().sum(1), rows, centres.T, alpha=-2).argmin(1)
        sizes = members.bincount(minlength=len(centres))[:, None]
        means = torch.zeros_like(centres).index_add_(0, members, rows) / sizes.clamp(min=1)
        centres = means.where(sizes > 0, centres)
    return members
