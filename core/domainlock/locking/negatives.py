"""Negatives: authorized content in looks that the authorized domain does not have. Each keeps its parent's label."""

from typing import Any

import torch
from torch import Tensor

from domainlock.locking.edge import Edge
from domainlock.locking.restyling import BOLD_STYLES, contentless, restyle
from domainlock.training.batches import Batch, Pool
from domainlock.training.honest import FeatureMoves
from domainlock.training.side_by_side import LockStep, TrainingData

_RESTYLINGS_PER_IMAGE = 6
# For a frozen backbone, in radii of the edge:
_INSIDE, _RESTYLED, _RANDOM = (0.45, 0.9), (1.0, 2.0), (1.1, 1.43)
_SHARE_WIDENED, _SHARE_REVERSED = 0.6, 0.3


def make_negatives(data: TrainingData) -> dict[str, Any]:
    """What the functions below find in a step's state."""
    count = min(data.most_images, _RESTYLINGS_PER_IMAGE * len(data.images))
    images, parents = restyle(data.images, count, data.begin("Making negatives"), () if data.frozen else BOLD_STYLES)
    data.show(images, parents)
    parents = parents.to(data.device.where)
    made: dict[str, Any] = {"restyled": data.pool(images, data.authorized.labels[parents], "restyled")}
    made["parents"] = parents
    if not data.frozen:
        return made
    groups = torch.arange(len(data.images)) if data.groups is None else data.groups
    honest, features = data.honest if isinstance(data.honest, FeatureMoves) else None, data.authorized.inputs
    edge = Edge.fit(features, groups, data.style_widths, honest)
    return made | {"edge": edge, "random_moves": Pool(edge.random_moves(features[:1]), parents[:0])}


def make_contentless(data: TrainingData) -> dict[str, Any]:
    return {"contentless": data.pool(contentless(data.images.shape[1]), name="contentless")}


def restyled(step: LockStep, count: int, margin: float = 1) -> Batch:
    """Images, augmented; or else features, moved as a restyling moves them until they lie a little beyond the edge.

    Far-off negatives alone would leave a margin around the source, in which near domains are answered. Some go the
    other way, where looks lie that no filter makes: a cartoon moved away from flat colour is more like a photograph.
    """
    stream = "restyled"
    made, authorized = step.pick(step.state.restyled, stream, count), step.data.authorized
    parents = step.state.parents[made.rows]
    if not step.data.frozen:
        return Batch(step.sampler.augmented(made.inputs, stream, step.number), made.labels, parents)
    signs = (step.uniform(f"{stream} signs", 0, 1, count, 1) - _SHARE_REVERSED).sign()
    moves = signs * (made.inputs - authorized.inputs[parents])
    # Half of the moves are tried on other images than their own.
    rows = torch.cat([parents[: count // 2], step.pick(authorized, f"{stream} others", count).rows[count // 2 :]])
    return _moved(step, stream, rows, moves, margin * step.uniform(f"{stream} radii", *_RESTYLED, count, 1))


def randomly_moved(step: LockStep, count: int) -> Batch:
    """Features just beyond the edge in any direction, since another domain may lie where no restyling leads."""
    rows = step.pick(step.data.authorized, "moved", count).rows
    return _moved(step, "moved", rows, _random_moves(step, "moved", count), step.uniform("moved", *_RANDOM, count, 1))


def widened(step: LockStep, features: Tensor) -> Tensor:
    """Most of these authorized features go out towards the edge, where new authorized images lie too."""
    count = len(features)
    radii = step.uniform("widened", *_INSIDE, count, 1) * (step.uniform("widens", 0, 1, count, 1) < _SHARE_WIDENED)
    return step.state.edge.moved(features, _random_moves(step, "widened", count), radii)


def _random_moves(step: LockStep, stream: str, count: int) -> Tensor:
    """Sums of two, so that none comes twice."""
    moves = step.state.random_moves.inputs
    first, second = moves[step.sampler.rows(len(moves), f"{stream} directions", step.number, 2 * count)].chunk(2)
    return first + second


def _moved(step: LockStep, stream: str, rows: Tensor, moves: Tensor, radii: Tensor) -> Batch:
    features, honest = step.data.authorized.inputs[rows], step.data.honest
    features = honest.applied(step, stream, features, rows) if honest else features
    return Batch(step.state.edge.moved(features, moves, radii), step.data.authorized.labels[rows], rows)
