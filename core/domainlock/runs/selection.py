"""Rows picked from one or more domains."""

import math

import numpy as np
import torch
from torch import Tensor

from domainlock.data.dataset import Rows, SplitDomain

Selection = list[tuple[SplitDomain, Rows]]


def training_rows(domains: list[SplitDomain]) -> Selection:
    return [(split, split.training) for split in domains]


def thinned(selection: Selection, most: int) -> Selection:
    """About `most` rows in all, with each domain keeping its share."""
    share = most / sum(len(rows) for _, rows in selection)
    return [(split, rows[: math.ceil(share * len(rows))]) for split, rows in selection]


def labels_of(selection: Selection) -> Tensor:
    return torch.from_numpy(np.concatenate([split.labels[rows] for split, rows in selection]))


def images_of(selection: Selection) -> Tensor:
    return picked({split.name: torch.from_numpy(split.images) for split, _ in selection}, selection)


def picked(by_domain: dict[str, Tensor], selection: Selection) -> Tensor:
    parts = [by_domain[split.name][rows] for split, rows in selection]
    return parts[0] if len(parts) == 1 else torch.cat(parts)
