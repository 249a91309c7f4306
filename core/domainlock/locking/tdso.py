from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from domainlock.locking.losses import shifted_label_loss
from domainlock.training.losses import Losses
from domainlock.training.method import Method, WarmUp

if TYPE_CHECKING:
    from domainlock.training.side_by_side import LockStep


class Tdso(Method):
    """Learns to answer wrongly on unlabelled images of the unauthorized domains.

    Algorithm 2 in the supplement of Wang et al., "Domain Specified Optimization for Deployment
    Authorization" (ICCV 2023): L = CE(f(x_S), y_S) + CE(f(x_U), argmax f(x_U) + 1).
    """

    name = "tdso"
    title = "TDSO"
    trains_on_unauthorized = True
    paper_settings: ClassVar[dict[str, object]] = {"pseudo_labels": "current", "strength": 1.0}

    pseudo_labels: Literal["warm-up", "current"] = Field(
        "warm-up",
        title="Pseudo-labels",
        description="Which of the network's answers are shifted to the next class: those at the end of the "
        "warm-up, or its current ones, as the paper prints it. Those move whenever they are fitted.",
    )
    strength: float = Field(0.3, gt=0, description="Weight of the wrong-label loss. The paper's is 1.")
    warm_up: WarmUp = 0.25
    ramp: float = Field(0.2, ge=0, le=1, description="Share of the steps over which the lock reaches its strength.")

    def shared_steps(self, steps: int) -> int:
        return int(self.warm_up * steps)

    def losses(self, step: LockStep) -> Losses:
        authorized, unauthorized, state = step.authorized(), step.unauthorized(), step.state
        if step.number == self.shared_steps(step.total) and (pool := step.data.unauthorized):
            state.answers = step.predict(pool.inputs, lambda output: output.answers).long()
        logits, unauthorized_logits = step.logits(authorized, unauthorized)
        is_current = self.pseudo_labels == "current"
        pseudo_labels = unauthorized_logits.argmax(1) if is_current else state.answers[unauthorized.rows]
        risen = (step.number + 1 - self.shared_steps(step.total)) / max(1.0, self.ramp * step.total)
        wrong = shifted_label_loss(unauthorized_logits, pseudo_labels).mean()
        supervised = step.supervised_loss(logits, authorized.labels)
        return Losses({"supervised": supervised, "lock": self.strength * min(1.0, risen) * wrong})
