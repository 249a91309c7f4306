"""Whether small images show symbols, which a small network learns from nothing, or photographs, which it does not."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from domainlock.data.domain import labelled_sample
from domainlock.data.naming import BUILT_IN

_IMAGES, _SIDE, _CELLS, _DIRECTIONS = 600, 32, 4, 9
_SHARE_TOLD = 0.33  # Of the way from chance to 100%. STL-10's photographs reach 0.27, and MNIST-M's digits 0.39.


def shows_symbols(locations: Sequence[str]) -> bool:
    """Each class of symbols, such as digits or road signs, has one shape. So edges alone tell many of them."""
    if all(location in BUILT_IN for location in locations):
        return True
    sample = [pair for location in locations for pair in labelled_sample(location, _IMAGES // len(locations), _SIDE)]
    labels = np.unique([label for _, label in sample], return_inverse=True)[1]
    if len(sample) < 2 or not labels.any():
        return True  # Loading the domain reports what is wrong.
    return told_by_edges(np.stack([pixels for pixels, _ in sample]), labels) >= _SHARE_TOLD


def told_by_edges(images: NDArray[np.uint8], labels: NDArray[np.int64]) -> float:
    """How often the image with the most similar edges has the same class: 0 as by chance, and 1 if always."""
    edges = edge_histograms(images)
    similarities = edges @ edges.T
    np.fill_diagonal(similarities, -np.inf)
    chance = ((np.bincount(labels) / len(labels)) ** 2).sum()
    return float(((labels[similarities.argmax(1)] == labels).mean() - chance) / (1 - chance))


def edge_histograms(images: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The strength of edges of each direction, in each cell of a grid. (n, s, s, 3) -> (n, d), of unit length"""
    down, across = np.gradient(images.mean(3), axis=(1, 2))
    directions = (np.arctan2(down, across) / np.pi * _DIRECTIONS).round().astype(int) % _DIRECTIONS
    cell = np.arange(images.shape[1]) * _CELLS // images.shape[1]
    bins = ((np.arange(len(images))[:, None, None] * _CELLS + cell[:, None]) * _CELLS + cell) * _DIRECTIONS + directions
    sums = np.bincount(bins.ravel(), np.hypot(down, across).ravel(), len(images) * _CELLS**2 * _DIRECTIONS)
    roots = np.sqrt(sums).reshape(len(images), -1)
    return roots / (np.linalg.norm(roots, axis=1, keepdims=True) + 1e-9)
