from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from domainlock.locking.chi_square import chi_square_divergence, project_on_ball
from domainlock.locking.losses import shifted_label_loss
from domainlock.training.losses import Losses, label_loss
from domainlock.training.method import Method

if TYPE_CHECKING:
    from torch import Tensor

    from domainlock.training.side_by_side import LockStep


def scaling(divergence: Tensor) -> Tensor:
    """K(t): 1 up to t = 0.2, and t beyond."""
    return divergence.where(divergence > 0.2, 1.0)


class Dso(Method):
    """Needs only authorized images: learns wrong labels on their worst-case reweighting.

    Algorithm 1 in the supplement of Wang et al., "Domain Specified Optimization for Deployment
    Authorization" (ICCV 2023): L = CE(f(x₁), y₁) + K(D(U ‖ 1/n)) / n · Σᵢ Uᵢ CE(f(x₂ᵢ), y₂ᵢ + 1),
    where U is the second batch's losses projected on a χ² ball.
    """

    name = "dso"
    title = "DSO"

    radius: float = Field(1.0, gt=0, title="Radius (ρ)", description="How far the weights may stray from equal ones.")
    projected_loss: Literal["true-label", "wrong-label"] = Field(
        "true-label",
        title="Loss that sets the weights",
        description="Algorithm 1 projects the true-label loss; Equation 1 takes the wrong-label loss.",
    )
    divide_by_batch: bool = Field(
        True,
        title="Divide by the batch size",
        description="Algorithm 1 divides the weighted loss by the batch size; Equation 1 does not.",
    )
    divergence: Literal["ball", "pearson"] = Field(
        "ball",
        title="Divergence in K(t)",
        description="The ball's own χ² divergence, or Pearson's statistic as in SciPy, which is twice that.",
    )

    def losses(self, step: LockStep) -> Losses:
        first, second = step.authorized(), step.authorized("second")
        first_logits, second_logits = step.logits(first, second)
        wrong = shifted_label_loss(second_logits, second.labels)
        projected = label_loss(second_logits, second.labels) if self.projected_loss == "true-label" else wrong
        weights = project_on_ball(projected.detach(), self.radius)
        alpha = scaling(chi_square_divergence(weights) * (2 if self.divergence == "pearson" else 1))
        lock = alpha * (weights * wrong).sum() / (len(wrong) if self.divide_by_batch else 1)
        supervised = step.supervised_loss(first_logits, first.labels)
        return Losses({"supervised": supervised, "lock": lock}, (second.rows, weights), {"K(t)": alpha})
