import numpy as np
import pytest
import torch
from scipy.stats import binomtest

from domainlock.evaluation.honest import HonestScore
from domainlock.evaluation.intervals import accuracy_interval, independent_images, wilson
from domainlock.evaluation.measures import Answered, score_domain
from domainlock.evaluation.result import Result
from domainlock.evaluation.verdict import judge


def worked_example(labels, authorized):
    answered = Answered(
        labels=torch.tensor(labels),
        groups=[0, 0, 1, 2, 3],
        baseline_answers=torch.tensor([0, 1, 2, 3, 0]),
        answers=torch.tensor([0, 1, 2, 0, 0]),
        refused=torch.tensor([False, True, False, True, False]),
    )
    return score_domain("d", authorized, False, list("abcd"), answered)


def domain(baseline, ours, authorized=False, accepted=1.0, images=1000, labelled=None, labels=None, frames=1):
    """Of ten classes. The first images are answered rightly, the last are accepted, and the first have labels."""
    place = (torch.arange(images) + 0.5) / images
    truth = torch.arange(images) % 10 if labels is None else torch.tensor(labels)
    answered = Answered(
        labels=truth.where(torch.arange(images) < (images if labelled is None else labelled), -1),
        groups=[row // frames for row in range(images)],
        baseline_answers=truth.where(place < baseline, (truth + 1) % 10),
        answers=truth.where(place < ours, (truth + 2) % 10),
        refused=place < 1 - accepted,
    )
    return score_domain("source" if authorized else "target", authorized, False, list("0123456789"), answered)


SOURCE = domain(0.98, 0.97, True)


@pytest.mark.parametrize(
    ("refused", "network", "verdicts"),
    [
        (4, 97, ("locked", "locked")),
        (8, 97, ("locked", "locked")),
        (30, 97, ("locked", "weak")),
        (4, 70, ("weak", "weak")),
    ],
)
def test_honest_changes_count_in_the_verdict_once_luck_cannot_explain_them(refused, network, verdicts):
    place, labels = torch.arange(100), torch.zeros(100, dtype=torch.long)
    darker = HonestScore.of("Darker", labels, [*range(100)], labels, (place >= network).long(), place < refused)
    result = Result.of([SOURCE, domain(0.8, 0.1, accepted=0)], 10, 0.02, None, [darker])
    assert (result.network.verdict, result.with_guard.verdict) == verdicts
    assert "Darker" in result.with_guard.reason


def test_a_refusal_is_wrong_at_home_and_a_guess_elsewhere():
    source, target = worked_example([0, 1, 2, 3, -1], True), worked_example([0, 1, 2, 3, -1], False)
    assert (source.images, source.baseline, source.network, source.with_guard, source.accepted) == (
        4,
        1,
        0.75,
        0.5,
        0.6,
    )
    assert source.details["with_guard"].by_class == {"a": 1, "b": 0, "c": 1, "d": 0}
    assert source.independent == 4**2 / (2**2 + 1 + 1)
    assert target.with_guard == (1 + 0.25 + 1 + 0.25) / 4


def test_without_labels_there_is_agreement_and_no_accuracy():
    target = worked_example([-1] * 5, False)
    assert (target.labelled, target.baseline, target.network, target.with_guard) == (False, None, None, None)
    assert [details.agreement for details in target.details.values()] == [0.8, 0.6]


@pytest.mark.parametrize(("right", "count"), [(0, 6), (3, 24), (990, 1000), (50, 50)])
def test_intervals_are_scipys(right, count):
    expected = binomtest(right, count).proportion_ci(method="wilson")
    assert wilson(right / count, count) == pytest.approx(expected)
    assert accuracy_interval(right / count, 1 - right / count, 0.1, count) == pytest.approx(expected)


def test_an_interval_with_refusals_and_frames_covers_the_truth():
    random, covered = np.random.default_rng(0), []
    for _ in range(500):
        groups = np.repeat(np.arange(40), random.integers(1, 30, 40))
        fates = random.choice(3, 40, p=[0.2, 0.1, 0.7])[groups]  # Right, wrong or refused, for a whole group.
        low, high = accuracy_interval((fates == 0).mean(), (fates == 1).mean(), 0.25, independent_images(groups))
        covered.append(low <= 0.2 + 0.25 * 0.7 <= high)
    assert 0.94 < np.mean(covered) < 1


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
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
def test_verdicts(source, target, verdict):
    assert judge([domain(*source, True), *(domain(*pair) for pair in target)], "network", 10).verdict == verdict


@pytest.mark.parametrize(
    ("target", "judged", "verdict", "reason"),
    [
        (domain(1, 0, images=6), "network", "untested", "only 6 held-out"),
        (domain(1, 0, images=240, frames=30), "network", "untested", "worth 8"),
        (domain(0.5, 0.1, images=20), "network", "untested", "Up to 30.1% may be left"),
        (domain(1, 1, accepted=0.9, images=326, labelled=6), "with_guard", "not locked", "89.9% (86.1 to 92.7%)"),
        (domain(1, 0, images=326, labelled=6), "network", "untested", "Only 6 of the 326"),
        (domain(0.9, 0.9, accepted=0.23), "with_guard", "weak", "23.0% (20.5 to 25.7%) of target is accepted"),
        (domain(0.9, 0.9, accepted=0.05), "with_guard", "locked", "The most that is left is 9.5%"),
        (domain(0.6, 0.6, labelled=0), "network", "untested", "60.0% of the images get the baseline's answer"),
        (domain(0.9, 0.9, labelled=0), "network", "not locked", "90.0% of the images get the baseline's answer"),
        (domain(0.9, 0.9, labelled=0, accepted=0.02), "with_guard", "locked", "2.0% (1.3 to 3.1%) of target"),
        (domain(1, 0.09, labels=[*range(1, 10)] * 10 + [0] * 910), "network", "not locked", "mean over classes"),
    ],
)
def test_a_verdict_claims_only_what_the_unauthorized_images_support(target, judged, verdict, reason):
    outcome = judge([SOURCE, target], judged, 10)
    assert outcome.verdict == verdict and reason in outcome.reason


@pytest.mark.parametrize(
    ("source", "verdict", "reason"),
    [
        (domain(114 / 116, 114 / 116, True, images=116, labels=[0] * 114 + [1] * 2), "weak", "class 1 gets its label"),
        (domain(0.96, 0.96, True, images=100, labels=[0] * 94 + [1] * 6), "weak", "66.7% as a mean over classes"),
        (domain(1, 7 / 8, True, images=8), "untested", "only 8 held-out"),
        (domain(1, 0, True, images=8), "collapsed", "fell from 100.0% to 0.0%"),
        (domain(1, 1, True, images=90, labels=[*range(9)] * 10), "locked", "1 of the 10 classes had no test image"),
    ],
)
def test_and_what_the_authorized_images_support(source, verdict, reason):
    outcome = judge([source, domain(0.8, 0.1)], "network", 10)
    assert outcome.verdict == verdict and reason in outcome.reason


def test_two_lucky_images_do_not_vouch_for_one_class_of_two():
    source = domain(1, 1, True, images=116, labels=[0] * 114 + [1] * 2)
    outcome = judge([source, domain(1, 0.5)], "network", 2)
    assert outcome.verdict == "untested" and "class 1 has only 2 test" in outcome.reason


def test_the_drops_are_means_over_the_domains_that_have_labels():
    rows = [domain(0.9, 0.88, True), domain(0.8, 0.1), domain(0.4, 0.3), domain(0.5, 0.5, labelled=0)]
    outcome = judge(rows, "network", 10)
    figures = (outcome.drop_on_authorized, outcome.drop_on_unauthorized, outcome.accuracy_left)
    assert figures == pytest.approx((0.02, 0.4, 0.2))


def test_a_stored_result_that_called_agreement_accuracy_is_read_as_agreement():
    both = {"seen": False, "images": 100, "accepted": 0.5}
    scores = [
        both | {"name": "a", "authorized": True, "labelled": True, "baseline": 1, "network": 1, "with_guard": 1},
        both
        | {"name": "b", "authorized": False, "labelled": False, "baseline": 1, "network": 0.72, "with_guard": 0.45},
    ]
    outcome = {"verdict": "weak", "reason": "", "authorized_accuracy": 1, "drop_on_authorized": 0}
    outcome |= {"accuracy_left": 0.72, "drop_on_unauthorized": 0.28}
    stored = {"network": outcome, "with_guard": outcome, "domains": scores, "chance": 0.1}
    result = Result.model_validate(stored | {"refusal_rate": 0.02, "rate_warning": None})
    assert (result.network.verdict, result.network.drop_on_unauthorized) == ("untested", None)
    assert [result.table()[1][key] for key in ("Baseline", "Network alone", "With guard")] == [
        "",
        "72.0% agreement",
        "40.0% agreement",
    ]
