"""The heads of a locked network: class logits and, if the network can refuse, a refusal score."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

_HIDDEN_WIDTH = 256
# Style says where an image is from more than what it shows. At full weight it costs the baseline accuracy.
_STYLE_WEIGHT = 0.5


class Output(NamedTuple):
    embedding: Tensor  # (n, width): what the last layer reads.
    logits: Tensor  # (n, classes)
    refusals: Tensor  # (n,): a finished network refuses where this is above zero. Zero if it cannot refuse.

    @property
    def answers(self) -> Tensor:
        """The class of each row. Those past the known ones mean "unknown"."""
        return self.logits.argmax(1)


class Head(nn.Module):
    """Takes a backbone's features. One that reads only the pooled ones takes those alone too."""

    refusal: nn.Linear | None

    def embed(self, features: Tensor) -> Tensor:
        raise NotImplementedError

    def classify(self, embedding: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, features: Tensor) -> Tensor:
        return self.classify(self.embed(features))

    def read(self, features: Tensor) -> Output:
        embedding = self.embed(features)
        refusals = torch.zeros_like(embedding[:, 0]) if self.refusal is None else self.refusal(embedding)[:, 0]
        return Output(embedding.float(), self.classify(embedding).float(), refusals.float())


class LinearHead(Head, nn.Linear):
    """The head of a backbone that trains."""

    def __init__(self, width: int, classes: int, refuses: bool) -> None:
        super().__init__(width, classes)
        self.refusal = _refusal_layer(width) if refuses else None

    def embed(self, features: Tensor) -> Tensor:
        return features[:, -self.in_features :]

    def classify(self, embedding: Tensor) -> Tensor:
        return nn.Linear.forward(self, embedding)


class StyleHead(Head):
    """The head of a frozen backbone. It reads style as well, to tell domains apart."""

    centre: Tensor
    spread: Tensor

    def __init__(self, widths: list[int], classes: int, refuses: bool) -> None:
        super().__init__()
        width, self._style_width = sum(widths), sum(widths[:-1])
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.hidden = nn.Linear(width, _HIDDEN_WIDTH)
        self.output = nn.Linear(_HIDDEN_WIDTH, classes)
        self.refusal = _refusal_layer(_HIDDEN_WIDTH) if refuses else None

    def standardise_on(self, features: Tensor) -> None:
        self.centre.copy_(features.mean(0))
        self.spread.copy_(steady_deviation(features))
        self.spread[: self._style_width] /= _STYLE_WEIGHT

    def embed(self, features: Tensor) -> Tensor:
        return self.hidden((features - self.centre) / self.spread).relu_()

    def classify(self, embedding: Tensor) -> Tensor:
        return self.output(embedding)


def steady_deviation(rows: Tensor) -> Tensor:
    """Each column's deviation, raised so that a nearly constant column cannot dominate. (n, d) -> (d,)"""
    deviation = rows.std(0, correction=0)
    return deviation + 0.1 * deviation.mean() + 1e-6


def _refusal_layer(width: int) -> nn.Linear:
    """It starts at zero and uses up no random numbers, so a baseline is the same with it or without."""
    with torch.random.fork_rng(devices=[]):
        layer = nn.Linear(width, 1)
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer
