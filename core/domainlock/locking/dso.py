from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from domainlock.locking.chi_square import chi_square_divergence, project_on_ball
from domainlock.locking.losses import shifted_label_loss
from domainlock.training.losses import Losses, label_loss
from domainlock.training.method import Method, WarmUp

if TYPE_CHECKING:
    from torch import Tensor

    from domainlock.training.side_by_side import LockStep, TrainingData

_MARGIN = 1.2  # A wrong label takes hold sooner than silence does, so its negatives keep further from the source.


def scaling(divergence: Tensor) -> Tensor:
    """K(t): 1 up to t = 0.2, and t beyond."""
    return divergence.where(divergence > 0.2, 1.0)


class Dso(Method):
    """Needs only authorized images: learns wrong labels on the worst-case reweighting of restyled ones.

    Algorithm 1 in the supplement of Wang et al., "Domain Specified Optimization for Deployment
    Authorization" (ICCV 2023): L = CE(f(x₁), y₁) + K(D(U ‖ 1/n)) / n · Σᵢ Uᵢ CE(f(x₂ᵢ), y₂ᵢ + 1),
    where U is the second batch's losses projected on a χ² ball.

    As printed, the second batch is authorized too. Every image is then taught a mixture of its true and its wrong
    label, and nothing tells other domains from the source. So by default it is restyled.
    """

    name = "dso"
    title = "DSO"
    makes_images = True
    paper_settings: ClassVar[dict[str, object]] = {
        "second_batch": "authorized",
        "radius": 1.0,
        "projected_loss": "true-label",
        "divide_by_batch": True,
        "strength": 1.0,
        "warm_up": 0.0,
    }

    second_batch: Literal["restyled", "authorized"] = Field(
        "restyled", description="The images that get wrong labels. Algorithm 1 takes authorized ones."
    )
    radius: float = Field(0.05, gt=0, title="Radius (ρ)", description="How far the weights may stray from equal ones.")
    projected_loss: Literal["true-label", "wrong-label"] = Field(
        "wrong-label",
        title="Loss that sets the weights",
        description="Algorithm 1 projects the true-label loss; Equation 1 takes the wrong-label loss.",
    )
    divide_by_batch: bool = Field(
        False,
        title="Divide by the batch size",
        description="Algorithm 1 divides the weighted loss by the batch size; Equation 1 does not.",
    )
    strength: float = Field(0.4, gt=0, description="Weight of the wrong-label loss. The paper's is 1.")
    warm_up: WarmUp = 0.05
    divergence: Literal["ball", "pearson"] = Field(
        "ball",
        title="Divergence in K(t)",
        description="The ball's own χ² divergence, or Pearson's statistic as in SciPy, which is twice that.",
    )

    def shared_steps(self, steps: int) -> int:
        return int(self.warm_up * steps)

    def prepare(self, data: TrainingData) -> dict[str, Any]:
        from domainlock.locking.negatives import make_negatives

        return make_negatives(data) if self.second_batch == "restyled" else {}

    def losses(self, step: LockStep) -> Losses:
        from domainlock.locking.negatives import restyled

        first, is_restyled = step.authorized(), self.second_batch == "restyled"
        second = restyled(step, len(first.labels), _MARGIN) if is_restyled else step.authorized("second")
        first_logits, second_logits = step.logits(first, second)
        wrong = shifted_label_loss(second_logits, second.labels)
        projected = label_loss(second_logits, second.labels) if self.projected_loss == "true-label" else wrong
        weights = project_on_ball(projected.detach(), self.radius)
        alpha = scaling(chi_square_divergence(weights) * (2 if self.divergence == "pearson" else 1))
        lock = self.strength * alpha * (weights * wrong).sum() / (len(wrong) if self.divide_by_batch else 1)
        supervised = step.supervised_loss(first_logits, first.labels)
        return Losses({"supervised": supervised, "lock": lock}, (second.rows, weights), {"K(t)": alpha})
