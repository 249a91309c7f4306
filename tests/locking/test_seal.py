import itertools

import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import cosine_similarity

from domainlock.locking.seal import adjusted, critic_loss, decoy_loss, decoyed_share, dependence_loss, silence_loss

LOGITS = np.random.default_rng(0).normal(0, 2, (6, 4))


def test_the_decoy_and_the_critic_agree_with_scipy_and_scikit_learn():
    expected = -np.log(softmax(LOGITS, axis=1)) @ [0.125, 0.125, 0.625, 0.125]
    assert decoy_loss(torch.tensor(LOGITS), torch.tensor([2])).tolist() == pytest.approx(expected)
    scores = torch.tensor(LOGITS[:, 0])
    balanced = log_loss([0, 0, 1, 1, 1, 1], scores.sigmoid(), sample_weight=[2, 2, 1, 1, 1, 1])
    assert float(critic_loss(scores[:2], scores[2:])) == pytest.approx(2 * balanced)


def test_silence_gains_nothing_from_turning_every_image_down():
    own, negatives = torch.rand(5, 8), torch.cat([torch.rand(3, 8), torch.zeros(1, 8)])
    loss = silence_loss(negatives, own)
    assert loss[:3].min() > 1 and loss[3] == 0
    assert silence_loss(negatives / 10, own / 10).tolist() == pytest.approx(loss.tolist(), rel=1e-3)


def test_dependence_is_the_mean_cosine_within_a_class_and_unlabelled_rows_have_none():
    labels = np.array([0, 0, 0, 1, -1, -1])
    logits = 100 * (LOGITS + 5 * np.eye(4)[labels])
    centred = logits - logits.mean(0)
    cosines = cosine_similarity(centred - centred.mean(1, keepdims=True))
    expected = np.mean([cosines[pair] for pair in itertools.combinations(range(3), 2)])
    assert float(dependence_loss(torch.tensor(logits), torch.tensor(labels), torch.ones(6))) == pytest.approx(expected)


def test_dependence_sees_through_shifted_labels_and_a_fixed_answer():
    torch.manual_seed(0)
    labels, weights = torch.arange(200) % 4, torch.ones(200)
    disguised = torch.eye(4)[(labels + 1) % 4] + torch.tensor([9.0, 0, 0, 0])
    assert dependence_loss(disguised, labels, weights) > 0.9
    assert dependence_loss(torch.randn(200, 4), labels, weights) < 0.03


def test_the_pressure_follows_what_the_lock_costs_beyond_ordinary_mistakes():
    labels, decoy = torch.tensor([1, 1, 2, 2] * 25), torch.tensor([0])
    locked_out = labels.index_fill(0, torch.arange(20), 0)
    mistaken = labels.index_fill(0, torch.arange(10), 0).index_fill(0, torch.arange(10, 40), 3)
    assert float(decoyed_share(locked_out, labels, decoy, 4)) == pytest.approx(0.2)
    assert float(decoyed_share(mistaken, labels, decoy, 4)) == pytest.approx(0, abs=1e-6)
    assert adjusted(torch.ones(()), torch.tensor(0.2), 0.02) < 1 < adjusted(torch.ones(()), torch.tensor(0.0), 0.02)
