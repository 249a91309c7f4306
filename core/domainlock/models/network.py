"""A classifier: a backbone and a head."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from domainlock.models.architecture import Architecture
from domainlock.models.backbone import Backbone
from domainlock.models.inheritable import InheritableHead

_HIDDEN_WIDTH = 256
# Style says where an image is from more than what it shows. At full weight it costs the baseline accuracy.
_STYLE_WEIGHT = 0.5


class StyleHead(nn.Module):
    """The head of a frozen backbone. It reads style as well as features, to tell domains apart."""

    centre: Tensor
    spread: Tensor

    def __init__(self, widths: list[int], classes: int) -> None:
        super().__init__()
        width, self._style_width = sum(widths), sum(widths[:-1])
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.hidden = nn.Linear(width, _HIDDEN_WIDTH)
        self.output = nn.Linear(_HIDDEN_WIDTH, classes)

    def standardise_on(self, descriptions: Tensor) -> None:
        self.centre.copy_(descriptions.mean(0))
        self.spread.copy_(steady_deviation(descriptions))
        self.spread[: self._style_width] /= _STYLE_WEIGHT

    def embed(self, descriptions: Tensor) -> Tensor:
        return self.hidden((descriptions - self.centre) / self.spread).relu_()

    def forward(self, descriptions: Tensor) -> Tensor:
        return self.output(self.embed(descriptions))


class Network(nn.Module):
    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture = architecture
        self.backbone = Backbone(architecture.backbone, architecture.image_size, pretrained)
        self.head: nn.Module
        if architecture.negative_classes:
            self.head = InheritableHead(self.backbone.width, architecture.classes, architecture.negative_classes)
        elif architecture.frozen:
            self.head = StyleHead(self.backbone.widths, architecture.classes)
        else:
            self.head = nn.Linear(self.backbone.width, architecture.classes)

    def trainable(self) -> nn.Module:
        """The part that training changes: from cached descriptions, or else from images, to logits."""
        return self.head if self.architecture.frozen else nn.Sequential(self.backbone, self.head)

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
        return self.head(descriptions if self.architecture.frozen else self.features(descriptions)).argmax(1)

    def with_weights(self, trained: Mapping[str, Tensor]) -> "Network":
        """A copy with other weights in its trainable part. A frozen backbone is shared."""
        shared = {id(self.backbone): self.backbone} if self.architecture.frozen else {}
        twin = copy.deepcopy(self, shared)
        twin.trainable().load_state_dict(trained)
        return twin.eval()


def steady_deviation(rows: Tensor) -> Tensor:
    """Each column's deviation, raised so that a nearly constant column cannot dominate. (n, d) -> (d,)"""
    deviation = rows.std(0, correction=0)
    return deviation + 0.1 * deviation.mean() + 1e-6
