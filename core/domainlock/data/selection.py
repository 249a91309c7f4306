"""Rows picked from one or more domains."""

import math
from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from domainlock.data.dataset import SplitDomain
from domainlock.data.splits import Rows
from domainlock.data.stack import Stack

Selection = list[tuple[SplitDomain, Rows]]

_ROWS_AT_ONCE = 2048


def rows_of(domains: list[SplitDomain], role: Literal["training", "calibration", "test"]) -> Selection:
    return [(split, getattr(split, role)) for split in domains]


def thinned(selection: Selection, most: int) -> Selection:
    """About `most` rows in all, with each domain keeping its share."""
    share = most / sum(len(rows) for _, rows in selection)
    return [(split, rows[: math.ceil(share * len(rows))]) for split, rows in selection]


def in_parts(selection: Selection) -> Iterator[Selection]:
    """Each small enough for its features to be held in memory."""
    for split, rows in selection:
        yield from ([(split, rows[start : start + _ROWS_AT_ONCE])] for start in range(0, len(rows), _ROWS_AT_ONCE))


def labels_of(selection: Selection) -> Tensor:
    return torch.from_numpy(np.concatenate([split.labels[rows] for split, rows in selection]))


def groups_of(selection: Selection) -> Tensor:
    """Numbered from 0."""
    groups = np.concatenate([split.groups[rows] for split, rows in selection])
    return torch.from_numpy(np.unique(groups, return_inverse=True)[1])


def images_of(selection: Selection) -> Stack:
    return stacked({split.name: split.images for split, _ in selection}, selection)


def stacked(by_domain: Mapping[str, Stack], selection: Selection) -> Stack:
    return Stack.joined([by_domain[split.name].select(rows) for split, rows in selection])
