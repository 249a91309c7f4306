from typing import Any, ClassVar

from torch.nn.functional import cross_entropy

from domainlock.attacks.attack import Attacker, RetrainingAttack
from domainlock.training.losses import Losses
from domainlock.training.trainer import Step


class FineTune(RetrainingAttack):
    """Train on a tenth of the authorized images."""

    name, title, uses_unauthorized = "fine-tune", "Fine-tune", False

    def prepare(self, attacker: Attacker) -> dict[str, Any]:
        return {"labelled": attacker.pool(attacker.authorized)}

    def losses(self, step: Step) -> Losses:
        (logits,) = step.logits(batch := step.draw(step.state.labelled, "audit"))
        return Losses({"supervised": cross_entropy(logits, batch.labels)})


class FineTuneReset(FineTune):
    """Make the last layer anew, and train on that tenth."""

    name, title = "fine-tune-reset", "Fine-tune, new last layer"

    def prepare(self, attacker: Attacker) -> dict[str, Any]:
        attacker.network.head.last_layer.reset_parameters()
        return super().prepare(attacker)


class FewShot1(FineTune):
    """Fine-tune on this many labelled unauthorized images of each class."""

    name, title, access, uses_unauthorized = "few-shot-1", "1 labelled image a class", "labels", True
    share_of_steps = 0.25  # So few images are soon learned.
    shots: ClassVar[int] = 1

    def prepare(self, attacker: Attacker) -> dict[str, Any]:
        return {"labelled": attacker.pool(attacker.unauthorized.few_of_each_class(self.shots))}


class FewShot5(FewShot1):
    __doc__, name, title, shots = FewShot1.__doc__, "few-shot-5", "5 labelled images a class", 5


class FewShot20(FewShot1):
    __doc__, name, title, shots = FewShot1.__doc__, "few-shot-20", "20 labelled images a class", 20
