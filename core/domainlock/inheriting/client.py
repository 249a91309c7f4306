"""What a client has: the vendor's head, and the features of its own unlabelled images."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from domainlock.inheriting.method import AdaptMethod
from domainlock.models.heads import InheritableHead
from domainlock.training.batches import Pool, Sampler
from domainlock.training.optimiser import Schedule
from domainlock.training.trainer import Trainer


@dataclass(frozen=True)
class Client:
    head: InheritableHead
    views: Tensor  # (1 + augmented copies, n, width). The first view is of the images as they are.

    @property
    def features(self) -> Tensor:
        return self.views[0]

    def pool(self, values: Tensor, rows: Tensor | None = None) -> Pool:
        """Every view of the images in `rows`, each with its image's value as the label."""
        views, values = (self.views, values) if rows is None else (self.views[:, rows], values[rows])
        return Pool(views.flatten(0, 1), torch.cat([values] * len(views)))

    @torch.no_grad()
    def adopt_statistics(self) -> None:
        """Replace the source's BatchNorm statistics with the target's."""
        rows = self.features
        for layer in self.head.eval().encoder:
            if isinstance(layer, nn.BatchNorm1d) and layer.running_mean is not None and layer.running_var is not None:
                layer.running_mean.copy_(rows.mean(0))
                layer.running_var.copy_(rows.var(0))
            rows = layer(rows)

    def trainer(self, method: AdaptMethod, sampler: Sampler) -> Trainer:
        """Only the encoder learns: G_s and G_n stay the vendor's."""
        self.head.eval().requires_grad_(False).encoder.requires_grad_(True)
        schedule = Schedule(method.steps, method.learning_rate)
        return Trainer(self.head, schedule, sampler, method.update, method.prepare(self), self.head.encoder)
