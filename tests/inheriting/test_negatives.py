import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.cluster import KMeans

from domainlock.inheriting.negatives import Negatives, k_means

FEATURES = torch.rand(30, 40, generator=torch.Generator().manual_seed(0)) + 0.1
LABELS = torch.tensor([2] * 20 + [0] * 3 + [5] * 7)


def made(kind, percent=15, count=3000):
    negatives = Negatives.make(FEATURES, LABELS, kind, percent, count, seed=1)
    return negatives.features.numpy(), FEATURES[negatives.parents].numpy(), negatives.parents


def test_splicing_follows_algorithm_2():
    negatives, parents, _ = made("splice")
    for negative, (first, second) in zip(negatives, parents, strict=True):
        expected, top = first.copy(), np.argsort(first)[-6:]
        expected[top] = second[top]
        assert np.array_equal(negative, expected)


def test_suppression_scales_only_the_top_activations():
    negatives, parents, _ = made("suppress", percent=25)
    scales = np.take_along_axis(negatives / parents[:, 0], np.argsort(parents[:, 0]), 1)
    assert np.all(scales[:, :30] == 1)
    assert stats.kstest(scales[:, 30], stats.uniform(0.2, 0.1).cdf).pvalue > 0.01


def test_interpolation_mixes_by_a_beta_share():
    negatives, parents, _ = made("interpolate")
    span = parents[:, 0] - parents[:, 1]
    gammas = ((negatives - parents[:, 1]) * span).sum(1) / (span**2).sum(1)
    assert np.allclose(negatives, parents[:, 1] + gammas[:, None] * span, atol=1e-5)
    assert stats.kstest(gammas, stats.beta(2, 2).cdf).pvalue > 0.01


def test_parents_are_of_different_classes_cover_every_image_and_outlast_a_change_of_recipe():
    parents = made("splice")[2]
    assert (LABELS[parents[:, 0]] != LABELS[parents[:, 1]]).all()
    assert set(parents[:, 0].tolist()) == set(parents[:, 1].tolist()) == set(range(30))
    assert torch.equal(parents, made("interpolate", percent=60)[2])


@pytest.mark.parametrize("seed", range(3))
def test_k_means_agrees_with_scikit_learn(seed):
    rows = np.random.default_rng(seed).normal(size=(200, 5))
    theirs = KMeans(6, init=rows[:6], n_init=1, max_iter=14, tol=0).fit_predict(rows)
    assert k_means(torch.from_numpy(rows), 6).tolist() == theirs.tolist()
