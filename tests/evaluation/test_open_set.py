import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.metrics import confusion_matrix, recall_score

from domainlock.evaluation.embedding import aligned, place, principal_components
from domainlock.evaluation.open_set import OpenSetScore, confusion, excess_error_bound


def test_the_measures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    answers, labels = random.integers(0, 6, 300), random.integers(-1, 4, 300)
    truth, merged = labels[labels >= 0], answers[labels >= 0].clip(max=3)
    recalls = recall_score(truth, merged, average=None)
    os_star, unk = recalls[:3].mean(), recalls[3]
    score = OpenSetScore.of(answers, labels, 3)
    assert (score.os_star, score.unk, score.os) == pytest.approx((os_star, unk, recalls.mean()))
    assert score.hos == pytest.approx(2 / (1 / os_star + 1 / unk))
    assert np.array_equal(confusion(answers, labels, 3), confusion_matrix(truth, merged))


def test_a_measure_without_its_labels_is_none():
    answers = np.array([0, 1, 4, 1])
    closed = OpenSetScore.of(answers, np.array([0, 1, 1, 1]), 2)
    assert (closed.os_star, closed.unk, closed.hos) == (pytest.approx(5 / 6), None, None)
    assert set(OpenSetScore.of(answers, np.full(4, -1), 2).named().values()) == {None, 0.25}


def test_the_bound_of_a_worked_example():
    # 4·√((20·ln 2000 + 2·ln 160) / 999) = 4·√(162.168 / 999)
    assert excess_error_bound(999, 10, 0.05) == pytest.approx(1.6116, abs=1e-4)


def test_principal_components_are_scikit_learns_up_to_a_turn():
    rows = 3 + torch.randn(200, 6, generator=torch.Generator().manual_seed(0)) * torch.tensor(
        [3, 2, 0.2, 0.2, 0.2, 0.2]
    )
    theirs = torch.from_numpy(PCA(2).fit_transform(rows)).float()
    torch.testing.assert_close(aligned(principal_components(rows, 2), theirs), theirs, atol=1e-2, rtol=0)


def test_a_laid_out_point_is_placed_on_itself():
    embedding, layout = torch.randn(50, 8), torch.randn(50, 2)
    torch.testing.assert_close(place(embedding[:9], embedding, layout), layout[:9], atol=1e-3, rtol=0)
