"""A classifier: a backbone and a head."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from domainlock.models.architecture import Architecture, Weights
from domainlock.models.backbone import Backbone, Rewrite
from domainlock.models.heads import Head, InheritableHead, LinearHead, Output, StyleHead, WhitenedHead


class Network(nn.Module):
    def __init__(self, architecture: Architecture, weights: Weights = False) -> None:
        super().__init__()
        name, size = architecture.backbone, architecture.image_size
        self.backbone = Backbone(name, size, weights, architecture.stages, architecture.class_tokens)
        found = {"stages": tuple(self.backbone.stages), "class_tokens": self.backbone.class_tokens}
        self.architecture = architecture.model_copy(update=found)
        self.head: Head
        if architecture.negative_classes:
            outputs = architecture.classes, architecture.negative_classes
            self.head = InheritableHead(self.backbone.width, *outputs, architecture.narrow)
        elif architecture.frozen:
            kind = WhitenedHead if architecture.whitened else StyleHead
            self.head = kind(self.backbone.widths, architecture.classes)
        else:
            self.head = LinearHead(self.backbone.width, architecture.classes)

    def forward(self, images: Tensor) -> Tensor:
        """From images (n, 3, size, size) between 0 and 1 to the logits of the known classes."""
        return self.head(self.backbone.features(255 * images))[:, : self.architecture.classes]

    def trainable(self) -> nn.Module:
        """The part that training changes: from cached features, or else from images, to logits."""
        return self.head if self.architecture.frozen else nn.Sequential(self.backbone, self.head)

    def deciding_backbone(self) -> Backbone:
        """It may be a copy, which does not follow later changes of the weights."""
        return self.backbone.rounded() if self.architecture.rounded else self.backbone.eval()

    def pooled(self, features: Tensor) -> Tensor:
        return features[:, -self.backbone.width :]

    @property
    def inheritable_head(self) -> InheritableHead:
        assert isinstance(self.head, InheritableHead)
        return self.head

    @torch.no_grad()
    def read(self, features: Tensor) -> Output:
        return self.head.read(features)

    @torch.no_grad()
    def is_finite(self, features: Tensor | None = None) -> bool:
        """Whether its weights are, and its outputs for these images, with room left to square them."""
        tensors = [*self.state_dict().values(), *(() if features is None else (features, self.head(features)))]
        return all(bool((tensor.abs() < 1e15).all()) for tensor in tensors)

    def with_weights(self, trained: Mapping[str, Tensor] | None = None) -> Network:
        """A copy with other weights in its trainable part, or the same. A frozen backbone is shared."""
        twin = copy.deepcopy(self, {id(self.backbone): self.backbone} if self.architecture.frozen else {})
        if trained is not None:
            # Before format 4, a sealed network's baseline had a refusal layer too, which it never trained.
            twin.trainable().load_state_dict(
                {key: trained[key] for key in trained if "refusal" not in key.split(".")[:2]}
            )
        return twin.eval()


def read(trainable: nn.Module, inputs: Tensor, rewrite: Rewrite | None = None) -> Output:
    """A pass through a network's trainable part. A frozen backbone's only stage is its features."""
    if isinstance(trainable, Head):
        changed = rewrite(0, inputs) if rewrite else None
        return trainable.read(inputs if changed is None else changed)
    backbone, head = trainable.children()
    assert isinstance(head, Head)
    return head.read(backbone(inputs, rewrite))
