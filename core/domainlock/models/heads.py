"""The heads of a network: class logits, with negative classes too if it is inheritable."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from domainlock.models.gaussian import Gaussian, most_directions, shrunk, steadied

_STYLE_HEAD_WIDTH, _ENCODER_WIDTH, _EMBEDDING_WIDTH = 256, 1024, 256
_VARIATION_DIRECTIONS = 48
_ROWS_AT_ONCE = 4096
_STYLE_UNITS, _CONTENT_UNITS, _SECOND_WIDTH = 160, 96, 128
# Adam moves every weight about as fast. Small inputs with large weights learn slowly, and so are not learned by heart.
_STYLE_SCALE, _CONTENT_SCALE = 0.03, 0.5
_USUAL_RESPONSE, _GAIN = 1.2, 2.0


class Output(NamedTuple):
    embedding: Tensor  # (n, width): what the last layer reads.
    logits: Tensor  # (n, classes)

    @property
    def answers(self) -> Tensor:
        """The class of each row. Those past the known ones mean "unknown"."""
        return self.logits.argmax(1)


class Head(nn.Module):
    """Takes a backbone's features. One that reads only the pooled ones takes those alone too."""

    @property
    def last_layer(self) -> nn.Linear:
        raise NotImplementedError

    def embed(self, features: Tensor) -> Tensor:
        raise NotImplementedError

    def classify(self, embedding: Tensor) -> Tensor:
        return nn.Linear.forward(self.last_layer, embedding)

    def standardise_on(self, features: Tensor, moves: Tensor | None = None) -> None:
        """Before training on a frozen backbone. `moves` are what honest changes do to the features."""

    def forward(self, features: Tensor) -> Tensor:
        return self.classify(self.embed(features))

    def read(self, features: Tensor) -> Output:
        embedding = self.embed(features)
        return Output(embedding.float(), self.classify(embedding).float())


class LinearHead(Head, nn.Linear):
    """The head of a backbone that trains."""

    @property
    def last_layer(self) -> nn.Linear:
        return self

    def embed(self, features: Tensor) -> Tensor:
        return features[:, -self.in_features :]


class Whitening(nn.Module):
    """Scales one block of features so that authorized images vary alike in every direction."""

    mean: Tensor
    scale: Tensor
    directions: Tensor
    shrinkage: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        rank = most_directions(width)
        for name, shape in {"mean": [width], "directions": [width, rank], "shrinkage": [rank]}.items():
            self.register_buffer(name, torch.zeros(shape))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, rows: Tensor, moves: Tensor | None) -> None:
        fitted = Gaussian.fit(rows.cpu(), moves=None if moves is None else moves.cpu())
        for name, buffer in self.named_buffers():
            values = getattr(fitted, name)
            buffer.copy_(pad(values, (0, buffer.shape[-1] - values.shape[-1])))  # Few images give fewer directions.

    def forward(self, rows: Tensor) -> Tensor:
        return shrunk((rows - self.mean) / self.scale, self.directions, self.shrinkage)


class WhitenedHead(Head):
    """The head of a frozen backbone: three dense layers, which read whitened style beside the pooled features.

    The first layer's units respond to either sign, so that together they can tell how far an image's style lies from
    the usual one. They start out reading either style or content, and are free to change.
    """

    centre: Tensor
    spread: Tensor
    usual_response: Tensor

    def __init__(self, widths: list[int], classes: int) -> None:
        super().__init__()
        self.widths, units, style = widths, _STYLE_UNITS + _CONTENT_UNITS, sum(widths[:-1])
        self.whitenings = nn.ModuleList(map(Whitening, widths[:-1]))
        self.register_buffer("centre", torch.zeros(widths[-1]))
        self.register_buffer("spread", torch.ones(widths[-1]))
        self.register_buffer("usual_response", torch.zeros(2 * units))
        self.first = nn.Linear(sum(widths), units)
        self.second = nn.Linear(2 * units, _SECOND_WIDTH)
        self.output = nn.Linear(_SECOND_WIDTH, classes)
        with torch.no_grad():
            self.first.weight[:_STYLE_UNITS, :style] /= _STYLE_SCALE
            self.first.weight[:_STYLE_UNITS, style:] = self.first.weight[_STYLE_UNITS:, :style] = 0
            self.second.weight.view(_SECOND_WIDTH, 2, units)[..., :_STYLE_UNITS] = 0

    @property
    def last_layer(self) -> nn.Linear:
        return self.output

    @torch.no_grad()
    def standardise_on(self, features: Tensor, moves: Tensor | None = None) -> None:
        blocks = features.split(self.widths, dim=1)
        widenings = [None] * len(blocks) if moves is None else moves.split(self.widths, dim=1)
        for whitening, block, widening in zip(self.whitenings, blocks, widenings, strict=False):
            assert isinstance(whitening, Whitening)
            whitening.fit(block, widening)
        self.centre.copy_(blocks[-1].mean(0))
        self.spread.copy_(steadied(blocks[-1].std(0, correction=0)))
        self.usual_response.copy_(_USUAL_RESPONSE * self._responses(features).mean(0))

    def embed(self, features: Tensor) -> Tensor:
        return self.second(_GAIN * (self._responses(features) - self.usual_response)).relu_()

    def _responses(self, features: Tensor) -> Tensor:
        *styles, pooled = features.split(self.widths, dim=1)
        white = [_STYLE_SCALE * whiten(style) for whiten, style in zip(self.whitenings, styles, strict=True)]
        sums = self.first(torch.cat([*white, _CONTENT_SCALE * (pooled - self.centre) / self.spread], dim=1))
        return torch.cat([sums, -sums], dim=1).relu()


class StyleHead(Head):
    """The head of a frozen backbone in a model of format 1 to 3."""

    centre: Tensor
    spread: Tensor

    def __init__(self, widths: list[int], classes: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(sum(widths)))
        self.register_buffer("spread", torch.ones(sum(widths)))
        self.hidden = nn.Linear(sum(widths), _STYLE_HEAD_WIDTH)
        self.output = nn.Linear(_STYLE_HEAD_WIDTH, classes)

    @property
    def last_layer(self) -> nn.Linear:
        return self.output

    def embed(self, features: Tensor) -> Tensor:
        return self.hidden((features - self.centre) / self.spread).relu_()


class InheritableHead(Head):
    """Encoder E, then G_s for the known classes and G_n for the negative ones. (n, width) -> (n, C + K)"""

    # What `inheriting.regrouping` needs to know of the source:
    prototypes: Tensor
    variation: Tensor
    likeness: Tensor
    source_confidence: Tensor  # The mean of w on held-out source images.
    unknown_bonus: Tensor  # Added to the negative logits of a vendor's answers. A client starts without it.

    def __init__(self, width: int, classes: int, negative_classes: int, narrow: bool = False) -> None:
        super().__init__()
        self.width, self.classes = width, classes
        hidden = min(_ENCODER_WIDTH, 2 * width) if narrow else _ENCODER_WIDTH
        self.encoder = nn.Sequential(
            *(nn.Linear(width, hidden), nn.ELU()),
            *(nn.Linear(hidden, hidden), nn.BatchNorm1d(hidden), nn.ELU()),
            *(nn.Linear(hidden, _EMBEDDING_WIDTH), nn.ELU()),
            *(nn.Linear(_EMBEDDING_WIDTH, _EMBEDDING_WIDTH), nn.BatchNorm1d(_EMBEDDING_WIDTH), nn.ELU()),
        )
        self.known = nn.Linear(_EMBEDDING_WIDTH, classes)
        self.negative = nn.Linear(_EMBEDDING_WIDTH, negative_classes)
        self.register_buffer("prototypes", torch.zeros(classes, width))
        self.register_buffer("variation", torch.zeros(width, _VARIATION_DIRECTIONS))
        self.register_buffer("likeness", torch.zeros(()))
        self.register_buffer("source_confidence", torch.ones(()))
        self.register_buffer("unknown_bonus", torch.zeros(()))

    def embed(self, features: Tensor) -> Tensor:
        return self.encoder(features[:, -self.width :])

    def classify(self, embedding: Tensor) -> Tensor:
        return self._logits(embedding, self.unknown_bonus)

    def _logits(self, embedding: Tensor, bonus: Tensor | float) -> Tensor:
        return torch.cat([self.known(embedding), self.negative(embedding) + bonus], dim=1)

    @torch.no_grad()
    def confidence(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Instance inheritability w, the largest probability of a known class, and that class. It has no bonus."""
        shares = (self._logits(self.embed(part), 0).softmax(1) for part in rows.split(_ROWS_AT_ONCE))
        largest = torch.cat([part[:, : self.classes] for part in shares]).max(1)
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

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        for name in ("variation", "likeness"):  # Formats before 5 lack them.
            state.setdefault(prefix + name, self.get_buffer(name))
        super()._load_from_state_dict(state, prefix, *rest)
