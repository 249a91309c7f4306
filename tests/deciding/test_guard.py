import numpy as np
import pytest
import torch
from scipy.spatial.distance import mahalanobis
from sklearn.decomposition import PCA

from domainlock.data.refusal_rate import supported_rate
from domainlock.deciding.conformal import calibration_scores, p_values, tolerant_scores
from domainlock.deciding.guard import Guard
from domainlock.deciding.joint_guard import JointGuard
from domainlock.models.gaussian import Gaussian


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


def test_each_detector_reacts_to_its_own_change():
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


def test_moves_widen_a_gaussian_in_their_own_direction_alone():
    torch.manual_seed(0)
    rows, (honest, other) = torch.randn(400, 60), 15 * torch.eye(60)[:2]
    plain, tolerant = Gaussian.fit(rows), Gaussian.fit(rows, moves=honest * torch.randn(50, 1))
    assert plain.offsets(honest[None]).norm() > 10 and tolerant.offsets(honest[None]).norm() < 2
    assert tolerant.offsets(other[None]).norm() > 10


def test_in_a_joint_guard_distance_and_silence_add_up_and_neither_cancels_the_other():
    torch.manual_seed(0)
    guard = JointGuard.fit(4 + torch.randn(400, 60), torch.rand(400, 16), torch.arange(400) % 2, [30, 30])
    usual, odd = 4 + torch.randn(50, 60), 4 + 3 * torch.randn(50, 60)
    loud, silent = torch.ones(50, 16), torch.zeros(50, 16)
    assert guard.score(odd, loud).min() > guard.score(usual, loud).max()
    assert (guard.score(usual, silent) - guard.score(usual, loud)).min() > 3


@pytest.mark.parametrize(("count", "slack"), [(3000, 1), (700, 1), (700, 2)])
@pytest.mark.parametrize("rate", [0.02, 0.1])
def test_the_rate_holds_for_changed_images_too_and_no_more_is_given_away(count, slack, rate):
    torch.manual_seed(0)
    clean, fresh = torch.randn(2000).sort().values, torch.randn(4000)
    assert torch.equal(tolerant_scores(clean, torch.randn(count) - 3, slack), clean)
    calibration = tolerant_scores(clean, torch.randn(count) + 2, slack)
    assert float((p_values(fresh + 2, calibration) <= rate).float().mean()) == pytest.approx(slack * rate, rel=0.5)
