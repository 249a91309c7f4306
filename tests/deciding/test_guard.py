import numpy as np
import pytest
import torch
from scipy.spatial.distance import mahalanobis
from sklearn.decomposition import PCA

from domainlock.data.refusal_rate import supported_rate
from domainlock.deciding.conformal import calibration_scores, p_values, threshold, worst_case_scores
from domainlock.deciding.guard import Gaussian, Guard
from domainlock.deciding.joint_guard import JointGuard


def test_p_values_of_a_worked_example():
    p = p_values(torch.tensor([0.0, 2.0, 2.5, 9.0]), torch.tensor([1.0, 2.0, 2.0, 3.0]))
    assert p.tolist() == [1, 0.8, 0.4, 0.2]


@pytest.mark.parametrize("count", [1, 5, 48, 49, 50, 500])
def test_an_image_beyond_all_calibration_is_always_refused(count):
    rate = supported_rate(0.02, count)
    assert p_values(torch.tensor([1e9]), torch.arange(float(count))) <= rate
    assert (rate == 0.02) == (count >= 49)


def test_each_group_of_near_duplicates_calibrates_as_one_image():
    scores = torch.tensor([5.0, 1.0, 9.0, 2.0, 3.0, 4.0, 8.0])
    assert calibration_scores(scores, torch.arange(7)).tolist() == sorted(scores.tolist())
    # From the top, the weights are 1/4, 1/2, 1, 1/4, 1/4, 1/4 and 1/2, which pass 0, 1 and 2 at these scores.
    assert calibration_scores(scores, torch.tensor([0, 1, 2, 2, 2, 2, 1])).tolist() == [3, 5, 9]


def test_the_rate_holds_for_images_of_new_groups():
    torch.manual_seed(0)
    shares = []
    for _ in range(300):
        groups = torch.arange(19).repeat_interleave(torch.randint(1, 40, (19,)))
        calibration = calibration_scores(torch.randn(19)[groups] + 0.05 * torch.randn(len(groups)), groups)
        shares.append(float((p_values(torch.randn(200), calibration) <= 0.1).double().mean()))
    assert 0.07 < np.mean(shares) < 0.11


def test_distances_are_those_of_probabilistic_pca():
    random = np.random.default_rng(0)
    rows = random.normal(size=(500, 4)) @ random.normal(size=(4, 8)) + random.normal(0, 0.3, (500, 8))
    rows /= rows.std(0)
    pca = PCA(4).fit(rows)
    expected = [mahalanobis(row, pca.mean_, pca.get_precision()) for row in rows[:20]]
    data = torch.tensor(rows, dtype=torch.float32)
    ours = Gaussian.fit(data, torch.zeros(500, dtype=torch.long)).offsets(data[:20]).norm(dim=1)
    assert np.allclose(ours, expected, rtol=0.01)


@pytest.mark.parametrize("rate", [0.02, 0.1])
def test_the_share_refused_agrees_with_the_rate_over_seeds(rate):
    shares = []
    for seed in range(20):
        torch.manual_seed(seed)
        training, calibration, test = (torch.randn(1399, 10).exp() @ torch.randn(10, 40)).split([200, 199, 1000])
        guard = Guard.fit(training, torch.arange(200) % 2, [24, 16])
        p = p_values(guard.detector_scores(test).amax(1), guard.detector_scores(calibration).amax(1).sort().values)
        shares.append(float((p <= rate).double().mean()))
    assert np.mean(shares) == pytest.approx(rate, abs=3 * np.sqrt(rate / 200 / 20))


def test_the_top_detector_names_what_changed():
    torch.manual_seed(0)
    drift = torch.ones(200) * 0.6
    guard = Guard.fit(torch.randn(800, 200), torch.arange(800) % 2, [100, 100], [torch.randn(300, 200) + drift])
    louder = torch.randn(50, 200) * torch.tensor([1.0] * 100 + [3.0] * 100)
    assert guard.detector_scores(louder).argmax(1).tolist() == [1] * 50
    assert guard.detector_scores(torch.randn(50, 200) + drift).argmax(1).tolist() == [2] * 50


def test_a_class_of_one_image_leaves_no_centre_of_its_own():
    rows = torch.randn(40, 6)
    gaussian = Gaussian.fit(rows, torch.tensor([0] * 39 + [1]))
    assert torch.allclose(gaussian.centres[1], torch.zeros(6), atol=1e-5)


@pytest.mark.parametrize("count", [1, 9, 49, 50, 99, 333])
@pytest.mark.parametrize("rate", [0.001, 0.02, 0.07, 0.5])
def test_the_threshold_refuses_exactly_what_the_p_value_does(count, rate):
    torch.manual_seed(count)
    calibration, scores = (5 * torch.randn(count)).round(), torch.arange(-20, 20, 0.5)
    expected = p_values(scores, calibration.sort().values) <= supported_rate(rate, count)
    assert torch.equal(scores > threshold(calibration, rate), expected)


def test_in_a_joint_guard_scores_add_up_and_none_cancels_another():
    torch.manual_seed(0)
    guard = JointGuard.fit(4 + torch.randn(400, 60), torch.randn(400), torch.arange(400) % 2, [30, 30], (), ())
    usual, odd, calm = 4 + torch.randn(50, 60), 4 + 3 * torch.randn(50, 60), torch.full((50,), -100.0)
    assert guard.score(odd, calm)[0].min() > guard.score(usual, calm)[0].max()
    scores, strongest = guard.score(usual, torch.full((50,), 8.0))
    assert strongest.tolist() == [2] * 50
    assert (scores - guard.score(usual, calm)[0]).tolist() == pytest.approx([8] * 50, rel=0.25)


def test_calibration_gives_way_only_where_re_saving_would_get_images_refused():
    torch.manual_seed(0)
    clean, fresh = torch.randn(2, 2000)
    assert torch.equal(worst_case_scores(clean, clean + 0.1, 0.02), clean)
    limit = threshold(worst_case_scores(clean, clean + 2, 0.02), 0.02)
    assert float((fresh + 2 > limit).float().mean()) == pytest.approx(0.02, abs=0.01)
