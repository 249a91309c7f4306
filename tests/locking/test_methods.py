from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.special import log_softmax

from domainlock.locking.dso import Dso, scaling
from domainlock.locking.tdso import Tdso
from domainlock.training.batches import Batch
from tests.locking.test_chi_square import scipy_projection

FIRST, SECOND = np.random.default_rng(0).normal(0, 2, (2, 4, 3))
FIRST_LABELS, SECOND_LABELS = np.array([0, 1, 2, 2]), np.array([2, 0, 1, 2])


def terms(method, number=99):
    """The method's losses on two batches whose inputs are their own logits."""
    first, second = (
        Batch(torch.tensor(logits), torch.tensor(labels), torch.arange(4))
        for logits, labels in ((FIRST, FIRST_LABELS), (SECOND, SECOND_LABELS))
    )
    step = SimpleNamespace(
        number=number,
        total=100,
        state=SimpleNamespace(answers=second.labels),
        authorized=lambda stream="first": first if stream == "first" else second,
        unauthorized=lambda: second,
        supervised_loss=torch.nn.functional.cross_entropy,
        logits=lambda *batches: [batch.inputs for batch in batches],
    )
    return {name: float(term) for name, term in method.losses(step).terms.items()}


def entropy(logits, labels):
    return -log_softmax(logits, axis=1)[np.arange(4), labels]


def test_scaling_is_one_up_to_a_fifth_and_then_the_divergence():
    assert scaling(torch.tensor([0, 0.2, 0.21, 3])).tolist() == pytest.approx([1, 1, 0.21, 3])


def test_dso_follows_algorithm_1():
    weights = scipy_projection(entropy(SECOND, SECOND_LABELS), 0.4)
    divergence = ((4 * weights - 1) ** 2).sum() / 8
    assert divergence > 0.2
    lock = divergence / 4 * weights @ entropy(SECOND, [0, 1, 2, 0])
    expected = {"supervised": entropy(FIRST, FIRST_LABELS).mean(), "lock": lock}
    assert terms(Dso(**Dso.paper_settings | {"radius": 0.4})) == pytest.approx(expected, rel=1e-4)


def test_dso_can_follow_equation_1():
    wrong = entropy(SECOND, [0, 1, 2, 0])
    weights = scipy_projection(wrong, 0.4)
    method = Dso(second_batch="authorized", radius=0.4, strength=1, divergence="pearson")
    assert terms(method)["lock"] == pytest.approx(((4 * weights - 1) ** 2).mean() * weights @ wrong, rel=1e-4)


def test_tdso_with_the_papers_settings_follows_algorithm_2():
    expected = {
        "supervised": entropy(FIRST, FIRST_LABELS).mean(),
        "lock": entropy(SECOND, (SECOND.argmax(1) + 1) % 3).mean(),
    }
    assert terms(Tdso(**Tdso.paper_settings)) == pytest.approx(expected)


def test_tdso_ramps_up_against_the_answers_of_the_warm_up():
    method = Tdso(strength=0.5, warm_up=0.3, ramp=0.2)
    full = 0.5 * entropy(SECOND, [0, 1, 2, 0]).mean()
    assert [terms(method, number)["lock"] for number in (34, 49, 80)] == pytest.approx([full / 4, full, full])
