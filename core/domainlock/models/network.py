"""A classifier: a backbone and a head."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from domainlock.models.architecture import Architecture, Weights
from domainlock.models.backbone import Backbone, Rewrite
from domainlock.models.heads import LinearHead, LockHead, Reading, StyleHead
from domainlock.models.inheritable import InheritableHead


class Network(nn.Module):
    def __init__(self, architecture: Architecture, weights: Weights = False) -> None:
        super().__init__()
        self.architecture = architecture
        self.backbone = Backbone(architecture.backbone, architecture.image_size, weights)
        self.head: nn.Module
        if architecture.negative_classes:
            self.head = InheritableHead(self.backbone.width, architecture.classes, architecture.negative_classes)
        elif architecture.frozen:
            self.head = StyleHead(self.backbone.widths, architecture.classes, architecture.refuses)
        else:
            self.head = LinearHead(self.backbone.width, architecture.classes, architecture.refuses)

    def trainable(self) -> nn.Module:
        """The part that training changes: from cached descriptions, or else from images, to logits."""
        return self.head if self.architecture.frozen else nn.Sequential(self.backbone, self.head)

    def deciding_backbone(self) -> Backbone:
        """It may be a copy, which does not follow later changes of the weights."""
        return self.backbone.rounded() if self.architecture.rounded else self.backbone.eval()

    def features(self, descriptions: Tensor) -> Tensor:
        return descriptions[:, -self.backbone.width :]

    @property
    def inheritable_head(self) -> InheritableHead:
        assert isinstance(self.head, InheritableHead)
        return self.head

    @torch.no_grad()
    def embedding(self, descriptions: Tensor) -> Tensor:
        """What the last layer reads. (n, d) -> (n, width)"""
        if isinstance(self.head, StyleHead | InheritableHead):
            return self.head.embed(descriptions)
        return self.features(descriptions)

    @torch.no_grad()
    def answers(self, descriptions: Tensor) -> Tensor:
        """The class of each described image. Those past the known ones mean "unknown". (n, d) -> (n,)"""
        return self.head(self._head_inputs(descriptions)).argmax(1)

    @torch.no_grad()
    def refusals(self, descriptions: Tensor) -> Tensor:
        """Above zero where the network itself refuses; zero throughout if it cannot. (n, d) -> (n,)"""
        if not isinstance(self.head, LockHead):
            return torch.zeros_like(descriptions[:, 0])
        return self.head.read(self._head_inputs(descriptions)).refusals

    @torch.no_grad()
    def refuse_above(self, threshold: float) -> None:
        """Moves the refusal score, so that the weights themselves hold the threshold."""
        assert isinstance(self.head, LockHead) and self.head.refusal is not None
        self.head.refusal.bias.sub_(threshold)

    @torch.no_grad()
    def is_finite(self, descriptions: Tensor | None = None) -> bool:
        """Whether its weights are, and its outputs for these images, with room left to square them."""
        tensors = list(self.state_dict().values())
        if descriptions is not None:
            tensors += [descriptions, self.head(self._head_inputs(descriptions))]
        return all(bool((tensor.abs() < 1e15).all()) for tensor in tensors)

    def with_weights(self, trained: Mapping[str, Tensor]) -> "Network":
        """A copy with other weights in its trainable part. A frozen backbone is shared."""
        shared = {id(self.backbone): self.backbone} if self.architecture.frozen else {}
        twin = copy.deepcopy(self, shared)
        twin.trainable().load_state_dict(trained)
        return twin.eval()

    def _head_inputs(self, descriptions: Tensor) -> Tensor:
        return descriptions if self.architecture.frozen else self.features(descriptions)


def read(trainable: nn.Module, inputs: Tensor, rewrite: Rewrite | None = None) -> Reading:
    """A pass through a locked network's trainable part. A frozen backbone's only depth is its description."""
    if isinstance(trainable, LockHead):
        changed = rewrite(0, inputs) if rewrite else None
        return trainable.read(inputs if changed is None else changed)
    backbone, head = trainable.children()
    assert isinstance(backbone, Backbone) and isinstance(head, LockHead)
    return head.read(backbone.rewritten(inputs, rewrite) if rewrite else backbone(inputs))
