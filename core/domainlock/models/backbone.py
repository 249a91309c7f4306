"""The one interface to a network's body, whether that is built in, timm's or the user's."""

import copy
import hashlib
import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d

from domainlock.errors import ModelError
from domainlock.models.architecture import BUILT_IN_BACKBONES, COMPACT_CNN, OWN, Weights, own_module
from domainlock.models.shortcuts import fold_batch_norms
from domainlock.models.small_cnn import small_cnn
from domainlock.models.stages import channels_last, class_token_stages, find_stages

_MOST_PATCHES_A_SIDE = 16

# Given how many stages lie ahead, and activations with channels last. Returns others, or None to keep them.
Rewrite = Callable[[int, Tensor], Tensor | None]

# The hooks stay in place, so that passes in several threads never change a module under each other.
_rewrite: ContextVar[Rewrite | None] = ContextVar("rewrite", default=None)


class Backbone(nn.Module):
    """Takes images of shape (n, 3, size, size) on a scale of 0 to 255, and gives pooled features (n, width)."""

    mean: Tensor
    deviation: Tensor

    def __init__(
        self,
        name: str,
        image_size: int,
        weights: Weights = False,
        stages: Sequence[str] = (),
        class_tokens: bool = False,
    ) -> None:
        """`class_tokens` is a wish, which only a body that has them grants."""
        super().__init__()
        self.body = _body(name, image_size, weights)
        with_tokens = class_token_stages(self.body) if class_tokens else []
        self.class_tokens, stages = bool(with_tokens), stages or with_tokens
        card = getattr(self.body, "pretrained_cfg", {"mean": (0.0,) * 3, "std": (1.0,) * 3})
        for buffer, key in (("mean", "mean"), ("deviation", "std")):
            self.register_buffer(buffer, 255 * torch.tensor(card.get(key, (0.5,) * 3)).view(1, 3, 1, 1))
        try:
            self.stages, self.width = find_stages(self.body, image_size, stages)
        except (RuntimeError, AssertionError, ValueError, TypeError) as error:
            raise ModelError(f"{name} cannot be a backbone for images of {image_size} px: {error}") from None
        for stages_left, stage in enumerate(reversed(self.stages)):
            hook = partial(_visit, stages_left, getattr(self.body, "output_fmt", None))
            self.body.get_submodule(stage).register_forward_hook(hook)

    @property
    def widths(self) -> list[int]:
        """The length of each block of `features`: the style at each stage, then the pooled features."""
        return [channels * (1 if self.class_tokens else 2) for channels in self.stages.values()] + [self.width]

    def forward(self, images: Tensor, rewrite: Rewrite | None = None) -> Tensor:
        """The activations at each stage are handed to `rewrite`."""
        token = _rewrite.set(rewrite)
        try:
            return self.body((images - self.mean) / self.deviation)
        finally:
            _rewrite.reset(token)

    def features(self, images: Tensor) -> Tensor:
        """Style and pooled features, from one pass. -> (n, sum(widths))"""
        styles: dict[int, Tensor] = {}
        style = class_token if self.class_tokens else channel_statistics
        pooled = self(images, lambda stages_left, values: styles.update({stages_left: style(values)}))
        return torch.cat([*(styles[stage] for stage in sorted(styles, reverse=True)), pooled.float()], dim=1)

    def patches(self, images: Tensor) -> Tensor:
        """The activations at a middle stage, on a coarse grid. -> (n, side, side, channels)"""
        kept, middle = list[Tensor](), len(self.stages) // 2
        self(images, lambda stages_left, values: kept.append(values.clone()) if stages_left == middle else None)
        places = kept[-1].flatten(1, -2)
        side = math.isqrt(places.shape[1])  # A transformer's class token comes first, and lies nowhere.
        grid = places[:, -side * side :].mT.unflatten(2, (side, side)).float()
        return adaptive_avg_pool2d(grid, min(side, _MOST_PATCHES_A_SIDE)).permute(0, 2, 3, 1)

    def digest(self) -> str:
        """Changes when the weights do."""
        digest = hashlib.sha256()
        for tensor in self.state_dict().values():
            digest.update(tensor.cpu().contiguous().numpy().data)
        return digest.hexdigest()

    @torch.no_grad()
    def rounded(self) -> Self:
        """A copy for inference, whose weights are those that bfloat16 arithmetic would use.

        Rounding moves every image's features the same way, and a guard would take that for another domain. With it
        done everywhere, a model decides alike on processors with 16-bit arithmetic and without.
        """
        twin = copy.deepcopy(self).eval()
        if type(self.body).__module__ == "timm.models.resnet":
            fold_batch_norms(twin)
        for layer in twin.modules():
            for weight in layer.parameters(recurse=False) if isinstance(layer, nn.Conv2d | nn.Linear) else ():
                weight.copy_(weight.bfloat16())
        return twin


def class_token(tokens: Tensor) -> Tensor:
    """It has attended to the whole image, and honest changes move it less than they move the channels' statistics."""
    return tokens[:, 0].to(torch.float32, copy=True)


def channel_statistics(activations: Tensor) -> Tensor:
    """Each channel's mean and deviation over positions. (n, ..., channels) -> (n, 2 × channels)"""
    values = activations.flatten(1, -2).to(torch.float32, copy=True)
    mean = values.mean(1)
    # Several times faster on a CPU than torch.std_mean.
    return torch.cat([mean, values.sub_(mean[:, None]).square_().mean(1).sqrt()], dim=1)


def _visit(stages_left: int, layout: str | None, _: nn.Module, __: object, output: Tensor) -> Tensor | None:
    if (rewrite := _rewrite.get()) is None:
        return None
    channels = -1 if channels_last(output.shape, layout) else 1
    changed = rewrite(stages_left, output.movedim(channels, -1))
    return None if changed is None else changed.movedim(-1, channels)


def _body(name: str, image_size: int, weights: Weights) -> nn.Module:
    if name in BUILT_IN_BACKBONES:
        return small_cnn(image_size, name == COMPACT_CNN)
    if not name.startswith(OWN):
        from domainlock.models import timm_models  # Slow to import, and the live demo does without.

        return timm_models.create(name, image_size, weights)
    body = own() if isinstance(own := own_module(name), type) else copy.deepcopy(own).float().cpu()
    for layer in () if weights else body.modules():
        getattr(layer, "reset_parameters", lambda: None)()
    return body.requires_grad_()
