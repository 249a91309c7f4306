from typing import Any

from domainlock.attacks.attack import REFUSED, Attacker, Sample
from domainlock.attacks.fine_tune import FineTune


class Distil(FineTune):
    """Let the model label a tenth of the authorized images, and train the public network on its answers."""

    name, title, access = "distil", "Distil a new network", "copying"

    def prepare(self, attacker: Attacker) -> dict[str, Any]:
        taught = Sample(images := attacker.authorized.images, attacker.ask(images))
        return {"labelled": attacker.pool(taught.pick(taught.labels != REFUSED))}
