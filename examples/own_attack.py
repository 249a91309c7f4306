"""An attack of your own.

domainlock audit RUN --plugin examples/own_attack.py --set recolour.copies=8
"""

import torch
from pydantic import Field

from domainlock import Losses, RetrainingAttack


class Recolour(RetrainingAttack):
    """Fine-tune on authorized images in random colours, so that other looks come to count as authorized."""

    name = "recolour"
    title = "Recolour and fine-tune"
    access = "weights"
    uses_unauthorized = False
    has_control = True

    copies: int = Field(4, ge=1, description="Recoloured copies of each image.")

    def prepare(self, attacker) -> dict:
        copies = attacker.authorized.pick(torch.arange(len(attacker.authorized.labels)).repeat(self.copies))
        dark, light = torch.rand(2, len(copies.labels), 1, 1, 3) * 127
        images = dark.lerp(128 + light, copies.images / 255).byte()
        return {"recoloured": attacker.pool(copies._replace(images=images))}

    def losses(self, step) -> Losses:
        batch = step.draw(step.state.recoloured, "recoloured")
        (logits,) = step.logits(batch)
        return Losses({"supervised": torch.nn.functional.cross_entropy(logits, batch.labels)})
