"""Labelling a target from its neighbour graph and what the vendor's file says of each class."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from domainlock.models.gaussian import shrunk
from domainlock.training.batches import seeded

_DAMPED_SHARE = 0.015  # A direction that holds this share of the variation within classes keeps half its variance.
_ROWS_PER_DIRECTION = 4  # With a direction per image, the directions would give the images away.
_MOST_NEIGHBOURS = 10
_SMOOTHINGS, _SMOOTHINGS_IF_FEW, _FEW_PER_CLASS = 7, 3, 25
_SHARED = 1.3  # A direction so much stronger among the prototypes than the median one is shared by several.
_CORE_SHARE = 0.2  # Of an even share of the images: the most alike, which set a class's standard.
_CORE_LIKENESS = 0.95
_TARGET_WEIGHT = 0.45  # Of the target's core against the vendor's prototype.
_USUAL_CLASS = 0.75  # A quantile, so that missing classes do not count.
_USUAL_MATCH, _CLOSE_MATCH = 0.55, 0.7  # Cosines between a class's prototype and its core in another domain.
_PLAIN_SHARE = 0.22  # If so many images are plainly unlike every class, the target surely has unknown ones.
_PLAIN, _CAUTION = 0.43, 1.3  # How far below the threshold, in multiples of its distance from 1.
_MINGLED = 0.7
_BLURRED_SHARE = 0.1  # Of the links between neighbours, which join different labels.
_RAISED, _MANY, _MANY_MORE = 0.5, 0.4, 1.4
_SURE_SHARE = 0.18  # If so much of a small target is unknown, it has unknown classes.
_BEYOND_DOUBT = 0.9  # A likeness against which the vendor's own answer does not count.


class Regrouping(NamedTuple):
    labels: Tensor  # (n,), with C for unknown.
    is_spared: Tensor  # (n,): unlike its class, but given it for want of evidence that any class is unknown.
    is_mixed: Tensor  # (n, neighbours): the neighbour has another label.
    matches: Tensor  # (C,): each class's core against its prototype, where a usual class has 1.


def describe_classes(features: Tensor, labels: Tensor, classes: int, directions: int) -> tuple[Tensor, Tensor]:
    """Each class's prototype, and the main directions in which a class's images vary. -> (C, d), (d, directions)

    Those directions hold pose, ground and the like, and `damped` takes much of them away.
    """
    rows = normalize(features)
    means = _sums(rows, labels, classes) / labels.bincount(minlength=classes)[:, None]
    residuals, variation = rows - means[labels], rows.new_zeros(rows.shape[1], directions)
    if rank := min(directions, rows.shape[1] // 2, len(rows) // _ROWS_PER_DIRECTION):
        with seeded(0):
            _, singular, axes = torch.svd_lowrank(residuals, rank, niter=3)
        base = _DAMPED_SHARE * residuals.square().sum() + 1e-9
        variation[:, :rank] = axes * (1 - (base / (base + singular.square())).sqrt()).sqrt()
    return normalize(damped(means - means.mean(0), variation)), variation


def damped(rows: Tensor, variation: Tensor) -> Tensor:
    return rows - rows @ variation @ variation.T


def regroup(
    features: Tensor,
    prototypes: Tensor,
    variation: Tensor,
    likeness: float,
    mingling: float,
    vendors_unknown: Tensor | None = None,
) -> Regrouping:
    """A class for each image, or none. Time and memory grow with the square of their number."""
    classes, rows = len(prototypes), normalize(features)
    points = normalize(damped(rows - rows.mean(0), variation))  # The mean holds much of what is peculiar to a domain.
    per_class = len(points) / classes
    reach = min(_MOST_NEIGHBOURS, max(2, round(per_class**0.5)), len(points) - 1)
    neighbours = (points @ points.T).fill_diagonal_(-torch.inf).topk(reach).indices
    links = torch.eye(len(points)).scatter_(1, neighbours, 1)
    walk = normalize(links + links.T, p=1).to_sparse()
    smoothed = _walked(walk, points, _SMOOTHINGS if per_class > _FEW_PER_CLASS else _SMOOTHINGS_IF_FEW)
    alike, nearest, standards = _likeness(*_kin_apart(smoothed, prototypes))
    is_unknown = alike < _thresholds(alike, walk, likeness, mingling)
    labels, usual = nearest.where(~is_unknown, classes), standards.quantile(_USUAL_CLASS)
    is_blurred = usual > _CLOSE_MATCH and _share(labels[neighbours] != labels[:, None]) > _BLURRED_SHARE
    if is_blurred:
        is_unknown = _among_blurred_classes(alike, is_unknown, likeness)
    is_small = per_class <= _FEW_PER_CLASS and _share(is_unknown) >= _SURE_SHARE
    if vendors_unknown is not None and (is_blurred or is_small):  # Such groups say too little alone.
        is_unknown |= vendors_unknown & (alike < _BEYOND_DOUBT)
    labels, matches = nearest.where(~is_unknown, classes), standards / usual.clamp(min=_USUAL_MATCH)
    return Regrouping(labels, ~is_unknown & (alike < likeness), labels[neighbours] != labels[:, None], matches)


def _walked(walk: Tensor, values: Tensor, steps: int) -> Tensor:
    """Each row drawn towards its neighbours', so that a group is judged as one."""
    for _ in range(steps):
        values = walk @ values
    return values


def _kin_apart(points: Tensor, prototypes: Tensor) -> tuple[Tensor, Tensor]:
    """Both at unit length, with less of the directions that several classes share.

    Such a direction, as from vehicles to animals, would make any animal very like some known one.
    """
    _, strengths, axes = torch.linalg.svd(prototypes, full_matrices=False)
    kept = (_SHARED * strengths[:-1].median() / strengths).nan_to_num(1).clamp(max=1) ** 3
    return normalize(shrunk(points, axes.T, 1 - kept)), normalize(shrunk(prototypes, axes.T, 1 - kept))


def _likeness(points: Tensor, prototypes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each point's best similarity to a class as a share of that of the class's core, that class, and each core's."""
    classes = len(prototypes)
    core_size = min(len(points), max(3, int(_CORE_SHARE * len(points) / classes)))

    def against(centres: Tensor) -> tuple[Tensor, Tensor]:
        similarity = points @ centres.T
        standards = similarity.topk(core_size, dim=0).values.mean(0).clamp(min=1e-3)
        return similarity / standards, standards

    shares, standards = against(prototypes)
    alike, labels = shares.max(1)
    cores = normalize(_sums(points[alike > _CORE_LIKENESS], labels[alike > _CORE_LIKENESS], classes))
    shares, _ = against(normalize(prototypes.lerp(cores, _TARGET_WEIGHT)))
    # A class that the target lacks still has a most similar group, but a poor one. Among few classes, so may one
    # that it has, since each prototype then depends much on the others.
    usual, poor = standards.quantile(_USUAL_CLASS), max(0.01, 0.7 * (1 - 2 / classes))
    alike, labels = (shares * (standards / (poor * usual)).clamp(max=1)).max(1)
    return alike, labels, standards


def _thresholds(alike: Tensor, walk: Tensor, likeness: float, mingling: float) -> Tensor:
    """For each image: `likeness` if there is evidence of unknown classes, and otherwise less.

    An unknown class keeps to itself, while the odd members of known classes mingle with the rest. Failing that, many
    plainly unlike images are evidence too. So no share of unknowns has to be assumed.
    """
    room = 1 - likeness
    seclusion = _walked(walk, (alike < likeness).float()[:, None], 3)[:, 0]
    plain = _share((alike < likeness - _PLAIN * room) & (seclusion > 0.5))
    evidence = ((seclusion + mingling - _MINGLED) / (1 - _MINGLED)).clamp(min=plain / _PLAIN_SHARE).clamp(max=1)
    return likeness - _CAUTION * room * (1 - evidence)


def _among_blurred_classes(alike: Tensor, is_unknown: Tensor, likeness: float) -> Tensor:
    """Where classes run into each other, smoothing makes unknown images fairly like known ones.

    Between close domains, the shift cannot explain it if many more images are only fairly alike. So they count too.
    """
    unlike = alike < likeness + _RAISED * (1 - likeness)
    return unlike if _share(unlike) > max(_MANY, _MANY_MORE * _share(is_unknown)) else is_unknown


def _share(flags: Tensor) -> float:
    return float(flags.float().mean())


def _sums(rows: Tensor, labels: Tensor, classes: int) -> Tensor:
    return rows.new_zeros(classes, rows.shape[1]).index_add_(0, labels, rows)
