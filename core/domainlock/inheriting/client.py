"""What a client has: the vendor's network, and its own unlabelled images with their features."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from domainlock.data.stack import Stack
from domainlock.inheriting.method import AdaptMethod
from domainlock.models.backbone import Backbone
from domainlock.models.heads import InheritableHead
from domainlock.models.streaming import held
from domainlock.training.batches import Pool, Sampler
from domainlock.training.optimiser import Schedule
from domainlock.training.trainer import Trainer

_IMAGES_FOR_STATISTICS = 8000


@dataclass(frozen=True)
class Client:
    head: InheritableHead
    views: Tensor  # (1 + augmented copies, n, width). The first view is of the images as they are.
    class_names: Sequence[str]
    # Only if the backbone trains:
    backbone: Backbone | None = None
    images: Stack | None = None

    @property
    def features(self) -> Tensor:
        return self.views[0]

    def pool(self, values: Tensor, rows: Tensor | None = None) -> Pool:
        """The images in `rows`, or every view of them, each with its image's value as the label."""
        if self.images is not None:
            rows = torch.arange(len(values), device=values.device) if rows is None else rows
            return Pool(held(self.images.select(rows.cpu().numpy()), values.device), values[rows])
        views, values = (self.views, values) if rows is None else (self.views[:, rows], values[rows])
        return Pool(views.flatten(0, 1), torch.cat([values] * len(views)))

    @torch.no_grad()
    def adopt_statistics(self) -> None:
        """Replace the source's BatchNorm statistics with the target's."""
        rows = self.features[:_IMAGES_FOR_STATISTICS]
        for layer in self.head.eval().encoder:
            if isinstance(layer, nn.BatchNorm1d) and layer.running_mean is not None and layer.running_var is not None:
                layer.running_mean.copy_(rows.mean(0))
                layer.running_var.copy_(rows.var(0))
            rows = layer(rows)

    def trainer(self, method: AdaptMethod, sampler: Sampler) -> Trainer:
        """G_s and G_n stay the vendor's."""
        head, schedule = self.head.eval(), Schedule(method.steps, method.learning_rate)
        head.requires_grad_(False).encoder.requires_grad_(True)
        module, learning = (
            part if self.backbone is None else nn.Sequential(self.backbone, part) for part in (head, head.encoder)
        )
        state = method.prepare(self)
        head.unknown_bonus.mul_(method.keep_bonus)
        return Trainer(module, schedule, sampler, method.update, state, learning)
