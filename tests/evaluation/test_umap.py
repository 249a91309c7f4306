import math

import numpy as np
import pytest
import torch
from scipy.optimize import brentq, curve_fit
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness

from domainlock.evaluation import umap
from domainlock.evaluation.embedding import principal_components
from domainlock.evaluation.umap import fuzzy_graph, umap_layout
from domainlock.pipelines.map.film import Frame


def blobs(labels, seed=0):
    centres = np.random.default_rng(0).normal(0, 4, (10, 20))
    return torch.tensor(centres[labels] + np.random.default_rng(seed).normal(size=(len(labels), 20))).float()


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_the_graph_is_that_of_the_paper(scale):
    points = scale * np.random.default_rng(0).normal(size=(60, 5))
    directed = np.zeros((60, 60))
    for row, distances in enumerate(cdist(points, points)):
        near = distances.argsort()[1:15]
        beyond = (distances[near] - distances[near[0]]) / scale
        width = brentq(lambda width, beyond=beyond: np.exp(-beyond / width).sum() - math.log2(15), 1e-6, 100)
        directed[row, near] = np.exp(-beyond / width)
    assert np.allclose(
        fuzzy_graph(torch.from_numpy(points)).toarray(), 1 - (1 - directed) * (1 - directed.T), atol=1e-3
    )


def test_the_curve_fits_its_least_distance():
    distances = np.linspace(0, 3, 300)
    fitted, _ = curve_fit(lambda d, a, b: 1 / (1 + a * d ** (2 * b)), distances, np.exp(0.3 - distances).clip(max=1))
    assert fitted == pytest.approx((umap._A, umap._B), abs=1e-3)


def test_a_layout_keeps_neighbours_far_better_than_pca():
    points = torch.from_numpy(load_digits().data[:800]).float()
    assert trustworthiness(points, principal_components(points, 2)) < 0.88
    assert trustworthiness(points, layout := umap_layout(points)) > 0.98
    assert torch.equal(layout, umap_layout(points))


@pytest.mark.parametrize("points", [torch.zeros(40, 8), torch.eye(2), torch.eye(3)[:, :1].repeat(1, 4)])
def test_identical_or_very_few_points_get_finite_places(points):
    assert umap_layout(points).isfinite().all()


def test_in_a_film_only_points_whose_neighbours_change_travel():
    labels = np.repeat(np.arange(5), 60)
    moved = np.where(np.arange(300) < 15, 3, labels)
    first = Frame(0, "", [], [], blobs(labels)).layout(None)
    second = Frame(1, "", [], [], blobs(moved).flip(1)).layout(first)
    centres = torch.stack([first[labels == label].mean(0) for label in range(5)])
    assert torch.cdist(second, centres).argmin(1).tolist() == moved.tolist()
