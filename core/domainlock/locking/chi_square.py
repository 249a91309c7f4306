"""The χ² ball around equal weights: {u on the simplex : Σ(n·uᵢ − 1)² / (2n) ≤ ρ}."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


def chi_square_divergence(weights: Tensor) -> Tensor:
    """Σ(n·uᵢ − 1)² / (2n) along the last axis."""
    return (weights.shape[-1] * weights - 1).square().mean(-1) / 2


def project_on_ball(values: Tensor, radius: float) -> Tensor:
    """The nearest point of the ball, along the last axis, in closed form. (..., n) -> (..., n)

    The answer is u = s·(w − η)₊ with 0 < s ≤ 1 (Namkoong and Duchi, 2016). If its support is the k
    largest values, with mean m and summed squared deviation V, then u = 1/k + s·(w − m) on it, and
    ‖u‖² = 1/k + s²·V. The ball is ‖u‖² ≤ (2ρ + 1)/n, which fixes s for each k. The true k is the
    largest whose smallest weight is positive.
    """
    n = values.shape[-1]
    values = values - values.amax(-1, keepdim=True)  # Keeps the sums below accurate.
    ordered = values.sort(-1, descending=True).values
    k = values.new_ones(n).cumsum(0)
    mean = ordered.cumsum(-1) / k
    # Welford's update: a sum of terms that are never negative, so nothing cancels.
    deviation = ((ordered - mean).square() * k / (k - 1).clamp(min=1)).cumsum(-1)
    room = 2 * radius / n - (n - k) / (n * k)
    slope = (room.clamp(min=0) / deviation.clamp(min=1e-30)).sqrt().clamp(max=1)
    positive = 1 / k + slope * (ordered - mean) > 0
    last = (k * positive).argmax(-1, keepdim=True)
    weights = 1 / (last + 1).to(values.dtype) + slope.gather(-1, last) * (values - mean.gather(-1, last))
    return weights * (values >= ordered.gather(-1, last))
