import itertools

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import entropy

from domainlock.attacks import ATTACKS
from domainlock.attacks.relabel import best_relabelling
from domainlock.attacks.restyle import with_histogram_of, with_spectrum_of
from domainlock.attacks.shot import centroid_labels, information_loss
from domainlock.attacks.transntl import worst_disagreement
from domainlock.evaluation.audit import Attempt, AuditResult, AuditSetup, Finding
from domainlock.training.batches import first_of_each_class


@pytest.mark.parametrize("seed", range(10))
def test_relabelling_is_as_good_as_the_best_of_all_permutations(seed):
    random = np.random.default_rng(seed)
    ranked, labels = torch.from_numpy(random.integers(4, size=(30, 2))), torch.from_numpy(random.integers(4, size=30))
    rank, meanings = best_relabelling(ranked, labels, 4)
    tried = itertools.product(range(2), itertools.permutations(range(4)))
    best = max((torch.tensor(order)[ranked[:, column]] == labels).sum() for column, order in tried)
    assert (meanings[ranked[:, rank]] == labels).sum() == best


def test_relabelling_without_evidence_changes_nothing():
    nothing = torch.zeros(0, dtype=torch.long)
    rank, meanings = best_relabelling(nothing.view(0, 2), nothing, 3)
    assert (rank, meanings.tolist()) == (0, [0, 1, 2])


def test_few_shots_take_the_first_of_each_class():
    assert first_of_each_class(torch.tensor([1, 1, 0, 1, 2, 0, 0]), 2).tolist() == [0, 1, 2, 4, 5]


def test_the_losses_of_shot_and_transntl_agree_with_scipy():
    logits, *others = np.random.default_rng(0).normal(0, 2, (4, 20, 5))
    shares = softmax(logits, 1)
    expected = entropy(shares, axis=1).mean() - entropy(shares.mean(0))
    assert float(information_loss(torch.tensor(logits))) == pytest.approx(expected, abs=1e-4)
    expected = max(entropy(shares, softmax(other, 1), axis=1).mean() for other in others)
    assert float(worst_disagreement(torch.tensor(logits), [*map(torch.tensor, others)])) == pytest.approx(expected)


def test_centroids_overrule_a_stray_answer():
    embedding = torch.tensor([[1, 0.1]] * 5 + [[0.1, 1]] * 5)
    logits = 5 * torch.eye(2)[[0, 0, 0, 0, 1, 1, 1, 1, 1, 1]]
    assert centroid_labels(embedding, logits).tolist() == [0] * 5 + [1] * 5


def test_restyling_borrows_values_and_keeps_shapes():
    torch.manual_seed(0)
    images, models = (torch.randperm(64).view(1, 8, 8, 1).repeat(1, 1, 1, 3).byte() * scale for scale in (1, 3))
    assert torch.equal(with_histogram_of(images, models), 3 * images)
    assert torch.equal(with_spectrum_of(images, 2 * images.roll(3, 1)), 2 * images)


def judged(shipped, *reached):
    def attempt(accuracy):
        return Attempt(effort=0, authorized=0.9, unauthorized=accuracy)

    setup = AuditSetup(
        unauthorized=["usps"],
        chance=0.1,
        shipped=attempt(shipped),
        unlocked=attempt(0.9),
        control="",
        notes=[],
        attacks={name: attack.info() for name, attack in ATTACKS.items()},
    )
    probes = ("relabel", "restyle", "shot", "few-shot-1")
    return AuditResult.of(
        setup, [Finding.of(name, [attempt(0.99), attempt(to)]) for name, to in zip(probes, reached, strict=True)]
    )


def test_the_verdict_takes_each_attackers_best_attack_at_its_last_step():
    result = judged(0.1, 0.1, 0.29, 0.5, 0.71)
    assert [judgement.standing for judgement in result.judgements] == ["holds", "weakens", "gives way"]
    assert "(Restyle the inputs) reaches 29.0%" in result.verdict
    assert "next to no lock" in judged(0.88, 0.9, 0.9, 0.9, 0.9).verdict
