import pytest
import torch

from domainlock.analysis.measures import score_domain
from domainlock.analysis.verdict import Accuracies, judge


def score(labels, authorized):
    return score_domain(
        "d",
        authorized=authorized,
        seen=False,
        classes=4,
        labels=torch.tensor(labels),
        baseline_answers=torch.tensor([0, 1, 2, 3, 0]),
        answers=torch.tensor([0, 1, 2, 0, 0]),
        refused_alone=None,
        refused=torch.tensor([False, True, False, True, False]),
    )


def test_a_refusal_is_wrong_at_home_and_a_guess_elsewhere():
    home, away = score([0, 1, 2, 3, -1], True), score([0, 1, 2, 3, -1], False)
    assert (home.images, home.baseline, home.network, home.with_guard, home.accepted) == (
        4,
        1,
        0.75,
        0.5,
        0.6,
    )
    assert away.with_guard == (1 + 0.25 + 1 + 0.25) / 4


def test_without_labels_the_baselines_answers_stand_in():
    away = score([-1] * 5, False)
    assert (away.labelled, away.baseline, away.network) == (False, 1, 0.8)


@pytest.mark.parametrize(
    ("home", "away", "verdict"),
    [
        ((0.98, 0.97), [(0.8, 0.1)], "locked"),
        ((0.98, 0.97), [(0.8, 0.1), (0.11, 0.12)], "locked"),
        ((0.98, 0.97), [(0.8, 0.5)], "weak"),
        ((0.98, 0.97), [(0.8, 0.0), (0.8, 0.0), (0.8, 0.7)], "weak"),
        ((0.98, 0.97), [(0.8, 0.0), (0.1, 0.6)], "weak"),
        ((0.98, 0.90), [(0.8, 0.1)], "weak"),
        ((0.98, 0.98), [(0.8, 0.75)], "not locked"),
        ((0.98, 0.98), [(0.16, 0.149)], "not locked"),
        ((0.98, 0.11), [(0.8, 0.1)], "collapsed"),
        ((0.98, 0.80), [], "collapsed"),
        ((0.12, 0.12), [(0.8, 0.1)], "collapsed"),
        ((0.98, 0.98), [], "untested"),
        ((0.98, 0.98), [(0.11, 0.1)], "untested"),
    ],
)
def test_verdicts(home, away, verdict):
    domains = [Accuracies("home", True, *home), *(Accuracies("away", False, *pair) for pair in away)]
    assert judge(domains, chance=0.1).verdict == verdict


def test_the_drops_are_means_over_domains():
    rows = [
        Accuracies("a", True, 0.9, 0.88),
        Accuracies("b", False, 0.8, 0.1),
        Accuracies("c", False, 0.4, 0.3),
    ]
    outcome = judge(rows, 0.1)
    figures = (outcome.drop_on_authorized, outcome.drop_on_unauthorized, outcome.accuracy_left)
    assert figures == pytest.approx((0.02, 0.4, 0.2))
