"""A feature extractor that can also describe an image's style at several depths."""

import copy
import threading
from collections.abc import Callable
from functools import partial
from typing import Self

import torch
from torch import Tensor, nn

from domainlock.errors import ModelError
from domainlock.models import small_cnn
from domainlock.models.architecture import COMPACT_CNN, OWN_BACKBONES, Weights
from domainlock.models.shortcuts import fold_batch_norms

STYLE_DEPTHS = 4
# Given how many style depths lie ahead, and activations with channels last. Returns others, or None to keep them.
Rewrite = Callable[[int, Tensor], Tensor | None]


class Backbone(nn.Module):
    """Takes images of shape (n, 3, size, size) on a scale of 0 to 255."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str, image_size: int, weights: Weights = False) -> None:
        super().__init__()
        if name in OWN_BACKBONES:
            self.body, stages = small_cnn.small_cnn(image_size, name == COMPACT_CNN), small_cnn.STAGES
            mean, deviation = (0.0,) * 3, (1.0,) * 3
            self.width = small_cnn.WIDTH
        else:
            from domainlock.models import timm_models  # Slow to import, and the live demo does without.

            model = timm_models.create(name, image_size, weights)
            self.body, stages = model, {stage["module"]: stage["num_chs"] for stage in model.feature_info}
            mean, deviation = (model.pretrained_cfg.get(key, (0.5,) * 3) for key in ("mean", "std"))
            self.width = _output_width(model, name, image_size)
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(deviation).view(1, 3, 1, 1))
        self._channels_last = getattr(self.body, "output_fmt", None) == "NHWC"
        self._stages = _style_stages(stages)

    @property
    def widths(self) -> list[int]:
        """The length of each block of a description: the style at each depth, then the features."""
        return [2 * channels for channels in self._stages.values()] + [self.width]

    def forward(self, images: Tensor) -> Tensor:
        return self.body((images - self.mean) / self.deviation)

    @torch.no_grad()
    def rounded(self) -> Self:
        """A copy for inference, whose weights are those that bfloat16 arithmetic would use.

        Rounding moves every description the same way, and a guard would take that for another domain. With it
        done everywhere, a model decides alike on processors with 16-bit arithmetic and without.
        """
        twin = copy.deepcopy(self).eval()
        if type(self.body).__module__ == "timm.models.resnet":
            fold_batch_norms(twin)
        for layer in twin.modules():
            for weight in layer.parameters(recurse=False) if isinstance(layer, nn.Conv2d | nn.Linear) else ():
                weight.copy_(weight.bfloat16())
        return twin

    def rewritten(self, images: Tensor, rewrite: Rewrite) -> Tensor:
        """The features, from a pass that hands the activations at each style depth to `rewrite`."""
        caller = threading.get_ident()

        def visit(depths_left: int, _: nn.Module, __: object, output: Tensor) -> Tensor | None:
            if threading.get_ident() != caller:  # Another thread's pass through the same network.
                return None
            channels = 1 if output.ndim == 4 and not self._channels_last else -1
            changed = rewrite(depths_left, output.movedim(channels, -1))
            return None if changed is None else changed.movedim(-1, channels)

        hooks = [
            self.body.get_submodule(name).register_forward_hook(partial(visit, depths_left))
            for depths_left, name in enumerate(reversed(self._stages))
        ]
        try:
            return self(images)
        finally:
            for hook in hooks:
                hook.remove()

    def describe(self, images: Tensor) -> Tensor:
        """Style and features from one pass. -> (n, sum(widths))"""
        styles: dict[int, Tensor] = {}

        def record(depths_left: int, activations: Tensor) -> None:
            styles[depths_left] = channel_statistics(activations)

        features = self.rewritten(images, record)
        return torch.cat([*(styles[depth] for depth in sorted(styles, reverse=True)), features.float()], dim=1)


def channel_statistics(activations: Tensor) -> Tensor:
    """Each channel's mean and deviation over positions. (n, ..., channels) -> (n, 2 × channels)"""
    values = activations.flatten(1, -2).to(torch.float32, copy=True)
    mean = values.mean(1)
    # Several times faster on a CPU than torch.std_mean.
    return torch.cat([mean, values.sub_(mean[:, None]).square_().mean(1).sqrt()], dim=1)


def _style_stages(stages: dict[str, int]) -> dict[str, int]:
    """Evenly spread, from the first stage to the last but one: the features stand for the last."""
    names = list(stages) if len(stages) <= STYLE_DEPTHS else list(stages)[:-1]
    picks = torch.linspace(0, len(names) - 1, min(STYLE_DEPTHS, len(names)), device="cpu").round().int()
    return {names[pick]: stages[names[pick]] for pick in picks.tolist()}


def _output_width(model: nn.Module, name: str, image_size: int) -> int:
    try:
        with torch.no_grad():
            return int(model.eval()(torch.zeros(1, 3, image_size, image_size)).shape[1])
    except (RuntimeError, AssertionError, ValueError) as error:
        raise ModelError(f"{name} cannot take images of {image_size} px: {error}") from None
