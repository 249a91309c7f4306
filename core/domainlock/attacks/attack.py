"""What an audit asks of an attack. docs/extending.md shows how to write one."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from torch import Tensor

from domainlock.attacks.attacker import Attacker
from domainlock.evaluation.audit import AttackInfo
from domainlock.training.method import Named

# From uint8 images (n, size, size, 3) to a class for each, or REFUSED. Both are on the host.
Classify = Callable[[Tensor], Tensor]


class Attack(Named):
    """It never sees a test label: it hands over classifiers, and the audit scores them."""

    access: ClassVar[Any]  # "answers", "weights" or "labels".
    effort: ClassVar[str] = ""  # What its curve counts.
    has_control: ClassVar[bool] = False  # The audit runs it again on the public network, in the model's place.
    uses_unauthorized: ClassVar[bool] = True  # If so, it runs once for each unauthorized domain.
    disguises: ClassVar[bool] = False  # It changes only unauthorized images, and leaves authorized ones to the model.
    most_test_images: ClassVar[int] = 500  # Of each unauthorized domain. An audit has no more.

    def run(self, attacker: Attacker) -> Iterator[tuple[int, Classify]]:
        """Each effort, with the classifier that it buys. That is scored at once, and the last one counts."""
        raise NotImplementedError(f"{self.name} must define run")

    @classmethod
    def info(cls) -> AttackInfo:
        return AttackInfo(access=cls.access, title=cls.title, effort=cls.effort, about=cls.summary())
