import math
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from domainlock.inheriting.losses import separation_loss, sharpening_loss
from domainlock.inheriting.method import AdaptMethod, KeepBonus, LearningRate, Steps
from domainlock.training.losses import label_loss
from domainlock.training.method import Losses

if TYPE_CHECKING:
    from torch import Tensor

    from domainlock.inheriting.client import Client
    from domainlock.training.trainer import Step


def surest_images(confidence: Tensor, answers: Tensor, percent: float, by_class: bool) -> Tensor:
    """The rows of the top k% by w, among all images or within each answered class."""
    order = confidence.argsort(descending=True, stable=True)
    groups = answers[order] if by_class else answers[order] * 0
    chosen = order.new_zeros(len(order)).bool()
    for group in groups.unique():
        places = (groups == group).nonzero()[:, 0]
        chosen[places[: math.ceil(len(places) * percent / 100)]] = True
    return order[chosen]


class Inheritune(AdaptMethod):
    """The paper's method: inherits the vendor's surest answers, and tunes the rest by its confidence.

    Algorithm 3 in the supplement of Kundu et al., "Towards Inheritable Models for Open-Set Domain
    Adaptation" (CVPR 2020): L_inh + L_tune.
    """

    name = "inheritune"
    title = "Inheritune"
    paper_settings: ClassVar[dict[str, object]] = {
        "steps": 15_000,
        "target_statistics": False,
        "entropy_weight": 0.1,
        "keep_bonus": False,
    }

    steps: Steps = 100
    learning_rate: LearningRate = 1e-5
    keep_bonus: KeepBonus = True
    top_percent: float = Field(
        15, gt=0, le=100, title="Pseudo-labelled, % (k)", description="The images that the vendor is surest of."
    )
    by_class: bool = Field(
        False, title="Pseudo-label by class", description="Take the top k% of each answered class, not of all images."
    )
    target_statistics: bool = Field(
        True, title="Target's statistics", description="Compute w with BatchNorm's statistics taken from the target."
    )
    separation_weight: float = Field(1, ge=0, description="Weight of the known-or-unknown term of L_tune.")
    entropy_weight: float = Field(1, ge=0, description="Weight of L_tune's entropies.")

    def prepare(self, client: Client) -> dict[str, Any]:
        if self.target_statistics:
            client.adopt_statistics()
        confidence, answers = client.head.confidence(client.features)
        surest = surest_images(confidence, answers, self.top_percent, self.by_class)
        pools = {"labelled": client.pool(answers, surest), "weighted": client.pool(confidence)}
        return pools | {"classes": client.head.classes, "pseudo_labels": len(surest)}

    def losses(self, step: Step) -> Losses:
        sure, every = step.draw(step.state.labelled, "sure"), step.draw(step.state.weighted, "all")
        sure_logits, logits = step.logits(sure, every)
        weights = every.labels / every.labels.max().clamp(min=1e-30)
        tune = self.separation_weight * separation_loss(logits, weights, step.state.classes)
        tune = tune + self.entropy_weight * sharpening_loss(logits, weights, step.state.classes)
        return Losses({"inherit": label_loss(sure_logits, sure.labels).mean(), "tune": tune.mean()})
