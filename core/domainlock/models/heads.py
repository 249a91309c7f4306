"""The heads of a network: class logits, with a refusal score if it can refuse, or negative classes if inheritable."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

_HIDDEN_WIDTH = 256
# Style says where an image is from more than what it shows. At full weight it costs the baseline accuracy.
_STYLE_WEIGHT = 0.5
_EMBEDDING_WIDTH = 256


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


class InheritableHead(Head):
    """Encoder E, then G_s for the known classes and G_n for the negative ones. (n, width) -> (n, C + K)"""

    prototypes: Tensor  # Where each known class lies from the source's mean: see `inheriting.regrouping`.
    source_confidence: Tensor  # The mean of w on held-out source images.
    unknown_bonus: Tensor  # Added to the negative logits of a vendor's answers. A client starts without it.

    def __init__(self, width: int, classes: int, negative_classes: int) -> None:
        super().__init__()
        self.width, self.classes, self.refusal = width, classes, None
        self.encoder = nn.Sequential(
            *(nn.Linear(width, 1024), nn.ELU()),
            *(nn.Linear(1024, 1024), nn.BatchNorm1d(1024), nn.ELU()),
            *(nn.Linear(1024, _EMBEDDING_WIDTH), nn.ELU()),
            *(nn.Linear(_EMBEDDING_WIDTH, _EMBEDDING_WIDTH), nn.BatchNorm1d(_EMBEDDING_WIDTH), nn.ELU()),
        )
        self.known = nn.Linear(_EMBEDDING_WIDTH, classes)
        self.negative = nn.Linear(_EMBEDDING_WIDTH, negative_classes)
        self.register_buffer("prototypes", torch.zeros(classes, width))
        self.register_buffer("source_confidence", torch.ones(()))
        self.register_buffer("unknown_bonus", torch.zeros(()))

    def embed(self, features: Tensor) -> Tensor:
        return self.encoder(features[:, -self.width :])

    def classify(self, embedding: Tensor) -> Tensor:
        return torch.cat([self.known(embedding), self.negative(embedding) + self.unknown_bonus], dim=1)

    @torch.no_grad()
    def confidence(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Instance inheritability w, the largest probability of a known class, and that class."""
        largest = self(rows).softmax(1)[:, : self.classes].max(1)
        return largest.values, largest.indices

    @torch.no_grad()
    def calibrate(self, held_out: Tensor, rate: float) -> None:
        """Set the bonus so that about `rate` of known images are called unknown.

        A briefly trained vendor ranks unknown images well, but would hardly ever let a negative class win.
        """
        self.eval().unknown_bonus.zero_()
        self.source_confidence.copy_(self.confidence(held_out)[0].mean())
        logits = self(held_out)
        leads = logits[:, : self.classes].amax(1) - logits[:, self.classes :].amax(1)
        self.unknown_bonus.copy_(leads.kthvalue(max(1, int(rate * (len(leads) + 1)))).values.clamp(min=0))

    def inheritability(self, target_confidence: Tensor) -> float:
        """Model inheritability: the mean of w on the target over its mean on the source."""
        return float(target_confidence.mean() / self.source_confidence)
