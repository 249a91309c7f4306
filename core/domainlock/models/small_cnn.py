"""A network small enough to train live on a laptop."""

from typing import Any

from torch import Tensor, nn

_CHANNELS, _WIDTH = (32, 64, 128), 128


class FadeBackground(nn.Module):
    """Takes away most of each image's mean colour.

    Otherwise a network trained on black backgrounds fails on any other, and a lock has nothing to take
    away. The rest of the mean stays, because colour may be what tells classes or domains apart.
    """

    def forward(self, images: Tensor) -> Tensor:
        return images - 0.9 * images.mean((2, 3), keepdim=True)


def small_cnn(image_size: int, deeper: bool) -> nn.Module:
    """(n, 3, size, size) -> (n, 128). Strides stand in for pooling, which costs a CPU more.

    `deeper` adds a fourth convolution, in the second stage.
    """
    grid = min(4, image_size // 8)
    first, second, third = _CHANNELS
    stages = [
        nn.Sequential(*_convolution(3, first, 4, 2)),
        nn.Sequential(*_convolution(first, second, 3, 2), *(_convolution(second, second, 3, 1) if deeper else [])),
        nn.Sequential(*_convolution(second, third, 3, 2)),
    ]
    pool = nn.Identity() if image_size in (16, 32) else nn.AdaptiveAvgPool2d(grid)
    dense = nn.Flatten(), nn.Linear(third * grid**2, _WIDTH), nn.ReLU(True)
    body: Any = nn.Sequential(FadeBackground(), *stages, pool, *dense)
    body.feature_info = [{"module": str(n), "num_chs": channels} for n, channels in enumerate(_CHANNELS, 1)]
    return body


def _convolution(given: int, made: int, kernel: int, stride: int) -> list[nn.Module]:
    return [nn.Conv2d(given, made, kernel, stride, 1, bias=False), nn.BatchNorm2d(made), nn.ReLU(True)]
