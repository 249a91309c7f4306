from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot

from domainlock.attacks.attack import Attacker, RetrainingAttack
from domainlock.models.network import Network
from domainlock.training.batches import Pool
from domainlock.training.losses import Losses
from domainlock.training.trainer import Step

_STEPS_PER_PSEUDO_LABELLING = 50


def information_loss(logits: Tensor) -> Tensor:
    """The mean entropy, less the entropy of the mean."""
    mean = (shares := logits.softmax(1)).mean(0)
    return -(shares * logits.log_softmax(1)).sum(1).mean() + (mean * (mean + 1e-6).log()).sum()


def centroid_labels(embedding: Tensor, logits: Tensor) -> Tensor:
    """The nearest class centre by cosine, estimated twice."""
    rows, shares = normalize(embedding), logits.softmax(1)
    for _ in range(2):
        labels = (rows @ normalize(shares.T @ rows).T).argmax(1)
        shares = one_hot(labels, logits.shape[1]).float()
    return labels


class Shot(RetrainingAttack):
    """Adapt to unlabelled unauthorized images, with the last layer fixed.

    Liang et al., "Do We Really Need to Access the Source Data?" (ICML 2020).
    """

    name, title = "shot", "SHOT"

    pseudo_label_weight: float = Field(0.3, ge=0, description="Weight of the loss on pseudo-labels.")

    def learning(self, network: Network) -> nn.Module:
        if not network.architecture.frozen:
            return network.backbone
        return nn.ModuleList(layer for layer in network.head.children() if layer is not network.head.last_layer)

    def prepare(self, attacker: Attacker) -> dict[str, Any]:
        return {"inputs": attacker.weights.encode(attacker.unauthorized.images), "classes": attacker.classes}

    def losses(self, step: Step) -> Losses:
        state = step.state
        if step.number % _STEPS_PER_PSEUDO_LABELLING == 0:
            outputs = step.predict(state.inputs, lambda output: torch.cat(output[:2], dim=1))
            state.pool = Pool(state.inputs, centroid_labels(*outputs.tensor_split([-state.classes], dim=1)))
        (logits,) = step.logits(batch := step.draw(state.pool, "audit"))
        information, labels = information_loss(logits), self.pseudo_label_weight * cross_entropy(logits, batch.labels)
        return Losses({"information": information, "pseudo-label": labels})
