"""The heads of a locked network: class logits and, if the network can refuse, a refusal score."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

_HIDDEN_WIDTH = 256
# Style says where an image is from more than what it shows. At full weight it costs the baseline accuracy.
_STYLE_WEIGHT = 0.5


class Reading(NamedTuple):
    embedding: Tensor  # (n, width): what the last layer reads.
    logits: Tensor  # (n, classes)
    refusals: Tensor  # (n,): a finished network refuses where this is above zero.


class LinearHead(nn.Linear):
    """The head of a backbone that trains."""

    def __init__(self, width: int, classes: int, refuses: bool) -> None:
        super().__init__(width, classes)
        self.refusal = _refusal_layer(width) if refuses else None

    def read(self, features: Tensor) -> Reading:
        return _reading(features, self, self.refusal)


class StyleHead(nn.Module):
    """The head of a frozen backbone. It reads style as well as features, to tell domains apart."""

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

    def standardise_on(self, descriptions: Tensor) -> None:
        self.centre.copy_(descriptions.mean(0))
        self.spread.copy_(steady_deviation(descriptions))
        self.spread[: self._style_width] /= _STYLE_WEIGHT

    def embed(self, descriptions: Tensor) -> Tensor:
        return self.hidden((descriptions - self.centre) / self.spread).relu_()

    def forward(self, descriptions: Tensor) -> Tensor:
        return self.output(self.embed(descriptions))

    def read(self, descriptions: Tensor) -> Reading:
        return _reading(self.embed(descriptions), self.output, self.refusal)


LockHead = LinearHead | StyleHead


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


def _reading(embedding: Tensor, output: nn.Linear, refusal: nn.Linear | None) -> Reading:
    refusals = torch.zeros_like(embedding[:, 0]) if refusal is None else refusal(embedding)[:, 0]
    return Reading(embedding.float(), output(embedding).float(), refusals.float())
