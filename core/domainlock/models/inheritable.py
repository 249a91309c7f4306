"""The head of an inheritable model: Table 1 in the supplement of Kundu et al. (CVPR 2020)."""

import torch
from torch import Tensor, nn

from domainlock.models.heads import Head

_EMBEDDING_WIDTH = 256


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
