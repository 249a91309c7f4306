"""A network small enough to train live on a laptop."""

from typing import Any

import torch
from torch import Tensor, nn

_CHANNELS, _WIDTH = (32, 64, 128), 128
_FADED, _GROUND_GAIN = 0.9, 2.0


class FadeBackground(nn.Module):
    """Takes away most of each image's mean colour.

    Otherwise a network trained on black backgrounds fails on any other, and a lock has nothing to take
    away. The rest of the mean stays, because colour may be what tells classes or domains apart.
    """

    def forward(self, images: Tensor) -> Tensor:
        return images - _FADED * images.mean((2, 3), keepdim=True)


class GroundedConv2d(nn.Conv2d):
    """It reads faded images, and can learn to take their mean colour into account again, as a lock must."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.ground = nn.Parameter(torch.zeros(3, self.out_channels))

    def forward(self, faded: Tensor) -> Tensor:
        shift = (_GROUND_GAIN / (1 - _FADED) * faded.mean((2, 3))) @ self.ground
        return super().forward(faded).add_(shift[:, :, None, None])

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        state.setdefault(f"{prefix}ground", torch.zeros_like(self.ground))  # Formats 2 and 3 lack it.
        super()._load_from_state_dict(state, prefix, *rest)


def small_cnn(image_size: int, deeper: bool) -> nn.Module:
    """(n, 3, size, size) -> (n, 128). Strides stand in for pooling, which costs a CPU more.

    `deeper` adds a fourth convolution, in the second stage, and lets the first see the mean colour.
    """
    grid = min(4, image_size // 8)
    first, second, third = _CHANNELS
    stages = [
        nn.Sequential(*_convolution(3, first, 4, 2, GroundedConv2d if deeper else nn.Conv2d)),
        nn.Sequential(*_convolution(first, second, 3, 2), *(_convolution(second, second, 3, 1) if deeper else [])),
        nn.Sequential(*_convolution(second, third, 3, 2)),
    ]
    pool = nn.Identity() if image_size in (16, 32) else nn.AdaptiveAvgPool2d(grid)
    dense = nn.Flatten(), nn.Linear(third * grid**2, _WIDTH), nn.ReLU(True)
    body: Any = nn.Sequential(FadeBackground(), *stages, pool, *dense)
    body.feature_info = [{"module": str(n), "num_chs": channels} for n, channels in enumerate(_CHANNELS, 1)]
    return body


def _convolution(given: int, made: int, kernel: int, stride: int, kind: type[nn.Conv2d] = nn.Conv2d) -> list[nn.Module]:
    return [kind(given, made, kernel, stride, 1, bias=False), nn.BatchNorm2d(made), nn.ReLU(True)]
