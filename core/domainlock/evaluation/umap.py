"""UMAP (McInnes, Healy and Melville, 2018), for a map's few thousand points.

All edges move at once in each epoch, so nothing has to be compiled. A layout can go on from an earlier one, or hold
some points still, which the moving map and made-up negatives need.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import coo_array
from torch import Tensor

from domainlock.evaluation.embedding import nearest, principal_components

_NEIGHBOURS = 15  # A point counts as one of its own.
_A, _B = 0.9922, 1.1122  # The curve 1 / (1 + a·d^2b) that fits a least distance of 0.3.
_REPELLED = 5  # Random points for each edge that is drawn.
_LONGEST_STEP = 4
_EPOCHS, _RATE = 200, 0.5
_EPOCHS_FROM_EARLIER, _RATE_FROM_EARLIER = 100, 0.35
_FIRST_SPREAD = 4


def fuzzy_graph(points: Tensor) -> coo_array:
    """The chance that either of two points counts the other as its neighbour. (n, d) -> (n, n)"""
    count = min(_NEIGHBOURS, len(points))
    distances, rows = (found[:, 1:].numpy() for found in nearest(points, points, count))
    beyond = distances - distances[:, :1]
    # Each point gets the scale at which its memberships add up to log₂ k, by bisection of the logarithm.
    scales = np.log(beyond.mean(1, keepdims=True) + 1e-12)
    for stride in 4 / 2.0 ** np.arange(14):
        scales += stride * np.sign(math.log2(count) - np.exp(-beyond / np.exp(scales)).sum(1, keepdims=True))
    owners = np.arange(len(points)).repeat(count - 1)
    directed = coo_array((np.exp(-beyond / np.exp(scales)).ravel(), (owners, rows.ravel())), (len(points),) * 2)
    return (directed + directed.T - directed * directed.T).tocoo()


def umap_layout(embedding: Tensor, earlier: Tensor | None = None, held: int = 0) -> Tensor:
    """It starts from `earlier` if that is given, and leaves the first `held` points there. (n, d) -> (n, 2)"""
    random = np.random.default_rng(0)
    embedding = (embedding - embedding.mean(0)).double()
    # A silenced network gives many images one embedding. Parted a little, each has neighbours of its own.
    embedding += (1e-4 * embedding.std() + 1e-9) * torch.from_numpy(random.standard_normal(embedding.shape))
    epochs, rate = (_EPOCHS, _RATE) if earlier is None else (_EPOCHS_FROM_EARLIER, _RATE_FROM_EARLIER)
    if earlier is None:
        earlier = principal_components(embedding.float(), 2)
        earlier *= _FIRST_SPREAD / earlier.std()
    graph, places = fuzzy_graph(embedding), torch.view_as_complex(earlier.contiguous()).numpy().copy()
    heads, tails, chances = (values[graph.row >= held] for values in (graph.row, graph.col, graph.data))
    for epoch in range(epochs):
        drawn = random.random(len(chances)) < chances
        movers = heads[drawn]
        others = random.integers(len(places), size=(_REPELLED, len(movers)))
        # The graph holds each edge both ways, and either way moves both of its ends.
        steps = 2 * _attraction(places[movers] - places[tails[drawn]]) + _repulsion(
            places[movers] - places[others]
        ).sum(0)
        across, up = (np.bincount(movers, part, len(places)) for part in (steps.real, steps.imag))
        shortening = np.maximum(1, np.hypot(across, up) / _LONGEST_STEP)  # A point with many edges would overshoot.
        places += rate * (1 - epoch / epochs) * (across + 1j * up) / shortening
    return torch.view_as_real(torch.from_numpy(places))


def _attraction(offsets: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """The gradient of log q, where q = 1 / (1 + a·d^2b). A place on the plane is a complex number."""
    squares = offsets.real**2 + offsets.imag**2 + 1e-9
    curve = _A * squares**_B
    return offsets * (-2 * _B * curve / (squares * (1 + curve)))


def _repulsion(offsets: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """The gradient of log(1 − q), cut short where two points nearly meet."""
    squares = offsets.real**2 + offsets.imag**2 + 1e-3
    return offsets * np.minimum(2 * _B / (squares * (1 + _A * squares**_B)), _LONGEST_STEP / np.sqrt(squares))
