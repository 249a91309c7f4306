import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.stats import power_divergence

from domainlock.locking.chi_square import chi_square_divergence, project_on_ball


def scipy_projection(values, radius):
    n = len(values)
    inside = {"type": "ineq", "fun": lambda u: radius - ((n * u - 1) ** 2).sum() / (2 * n), "jac": lambda u: 1 - n * u}
    return minimize(
        lambda u: ((u - values) ** 2).sum() / 2,
        np.full(n, 1 / n),
        jac=lambda u: u - values,
        method="SLSQP",
        bounds=[(0, 1)] * n,
        constraints=[{"type": "eq", "fun": lambda u: u.sum() - 1, "jac": np.ones_like}, inside],
        options={"ftol": 1e-14, "maxiter": 500},
    ).x


@pytest.mark.parametrize("radius", [0.01, 0.3, 1, 5, 100])
@pytest.mark.parametrize("n", [2, 5, 32])
def test_a_batch_of_projections_agrees_with_scipy(radius, n):
    random = np.random.default_rng(n)
    values = np.vstack([random.exponential(scale, (3, n)) for scale in (0.01, 0.3, 3)])
    values = np.vstack([values, values[-4:].round()])  # With ties.
    ours = project_on_ball(torch.tensor(values, dtype=torch.float32), radius)
    assert np.allclose(ours, [scipy_projection(row, radius) for row in values], atol=1e-4)


@pytest.mark.parametrize("scale", [0, 1e-12, 1e-3, 1, 1e4])
@pytest.mark.parametrize("radius", [1e-4, 0.5, 1, 10, 1e4])
def test_the_projection_lies_in_the_ball_at_any_scale(scale, radius):
    values = 5 + scale * torch.randn(200, 64, generator=torch.Generator().manual_seed(0)).exp()
    weights = project_on_ball(values, radius)
    assert weights.min() >= 0
    assert torch.allclose(weights.sum(1), torch.ones(200), atol=1e-4)
    assert chi_square_divergence(weights).max() <= radius * 1.001 + 1e-6


def test_the_divergence_is_half_of_pearsons_statistic():
    weights = np.random.default_rng(0).dirichlet(np.ones(16))
    assert 2 * float(chi_square_divergence(torch.tensor(weights))) == pytest.approx(power_divergence(weights)[0])
