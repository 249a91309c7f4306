"""Labelling a target from its neighbour graph and the vendor's class prototypes."""

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torch.nn.functional import normalize

_NEIGHBOURS = 10
_SMOOTHINGS = 6
_REFINEMENTS = 2
_CORE_SHARE = 0.2  # Of an even share of the images: the most alike, which set a class's standard.
_CORE_LIKENESS = 0.9
_TARGET_WEIGHT = 0.6  # Of the target's core against the vendor's prototype.
_STRICTER_CUTS = (1.0, 0.8, 0.6, 0.4)


def centred(features: Tensor) -> Tensor:
    """Square-rooted, of unit length, and less their mean, which holds much of what is peculiar to a domain."""
    rooted = normalize(features.sign() * features.abs().sqrt())
    return rooted - rooted.mean(0)


def class_prototypes(features: Tensor, labels: Tensor, classes: int) -> Tensor:
    """The direction of each class from the mean. (n, d), (n,) -> (classes, d)"""
    return normalize(_sums(centred(features), labels, classes))


def regroup(features: Tensor, prototypes: Tensor, likeness: float, mingling: float) -> Tensor:
    """A class for each image, with len(prototypes) for unknown. (n, d), (C, d) -> (n,)"""
    classes, count = len(prototypes), len(features)
    points = normalize(centred(features))
    reach = min(_NEIGHBOURS, max(2, 2 * count // (3 * classes)), count - 1)
    similarity = (points @ points.T).fill_diagonal_(-torch.inf)
    neighbours = similarity.topk(reach).indices
    alike, labels = _likeness(_smoothed(points, neighbours), prototypes)
    for cut in _STRICTER_CUTS:
        labels[_secluded(alike < cut * likeness, neighbours, mingling)] = classes
    return labels


def _smoothed(points: Tensor, neighbours: Tensor) -> Tensor:
    """Each point drawn towards its neighbours, so that a group is judged as one."""
    links = torch.eye(len(points)).scatter_(1, neighbours, 1)
    walk = normalize(links + links.T, p=1).to_sparse()
    for _ in range(_SMOOTHINGS):
        points = walk @ points
    return normalize(points)


def _likeness(points: Tensor, prototypes: Tensor) -> tuple[Tensor, Tensor]:
    """Each point's best similarity to a class, as a share of that of the class's core, and that class."""
    core_size = min(len(points), max(3, int(_CORE_SHARE * len(points) / len(prototypes))))

    def against(centres: Tensor) -> tuple[Tensor, Tensor]:
        similarity = points @ centres.T
        standard = similarity.topk(core_size, dim=0).values.mean(0)
        best = (similarity / standard.clamp(min=1e-6)).max(1)
        return best.values, best.indices

    alike, labels = against(prototypes)
    for _ in range(_REFINEMENTS):
        core = alike > _CORE_LIKENESS
        found = normalize(_sums(points[core], labels[core], len(prototypes)))
        alike, labels = against(normalize(prototypes.lerp(found, _TARGET_WEIGHT)))
    return alike, labels


def _secluded(suspect: Tensor, neighbours: Tensor, mingling: float) -> Tensor:
    """The suspects whose connected group keeps to itself.

    An unknown class does. The odd members of known classes mingle with the rest, so a target with no
    unknown class has none called unknown, and no share of unknowns has to be assumed.
    """
    inside = (suspect[:, None] & suspect[neighbours]).numpy()
    rows, places = np.nonzero(inside)
    links = coo_array((np.ones(len(rows)), (rows, neighbours.numpy()[rows, places])), shape=(len(suspect),) * 2)
    _, groups = connected_components(links, directed=False)
    outside = np.bincount(groups, 1 - inside.mean(1)) / np.bincount(groups)
    return suspect & torch.from_numpy(outside[groups] <= mingling)


def _sums(rows: Tensor, labels: Tensor, classes: int) -> Tensor:
    return rows.new_zeros(classes, rows.shape[1]).index_add_(0, labels, rows)
