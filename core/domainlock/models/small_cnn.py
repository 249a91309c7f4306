"""A network small enough to train live on a laptop."""

from torch import nn

WIDTH = 128
STAGES = {"0": 32, "1": 64, "2": 128}  # Module name: channels.


def small_cnn(image_size: int) -> nn.Module:
    """(n, 3, size, size) -> (n, WIDTH). Strides stand in for pooling, which costs a CPU more."""
    grid = min(4, image_size // 8)
    channels = [3, *STAGES.values()]
    stages = [
        nn.Sequential(nn.Conv2d(given, made, kernel, 2, 1, bias=False), nn.BatchNorm2d(made), nn.ReLU(True))
        for given, made, kernel in zip(channels, channels[1:], (4, 3, 3), strict=False)
    ]
    pool = nn.Identity() if image_size in (16, 32) else nn.AdaptiveAvgPool2d(grid)
    return nn.Sequential(*stages, pool, nn.Flatten(), nn.Linear(channels[-1] * grid**2, WIDTH), nn.ReLU(True))
