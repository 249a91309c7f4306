"""What anyone can measure of an image, and so check for themselves: brightness, contrast, colour and the like."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from domainlock.models.streaming import Inputs

# For each measurement, what is said of an image below the usual range, and above it.
_WORDS = (
    ("is darker", "is brighter"),
    ("has less contrast", "has more contrast"),
    ("has less colour", "has more colour"),
    ("is bluer", "is redder"),
    ("is blurrier", "has more fine detail or noise"),
    ("has less plain ground", "has more plain ground"),
    ("is darker at its edges", "is brighter at its edges"),
)
_TAIL = 0.01
_PLAIN = 1.5 / 255  # The most that neighbouring pixels of a plain ground differ by.
_NOTICEABLE = 0.02
_IMAGES_AT_ONCE, _CELLS_A_SIDE = 64, 5


def appearance(images: Inputs) -> Tensor:
    """Each between about 0 and 1. uint8 (n, s, s, 3) -> (n, measurements)"""
    return torch.cat([_measure(part) for part in _parts(images)])


def layout(images: Inputs) -> Tensor:
    """Where an image has its detail, on a coarse grid. uint8 (n, s, s, 3) -> (n, cells)"""
    return torch.cat([_detail(part) for part in _parts(images)])


@dataclass(frozen=True)
class UsualRange:
    """At least 99% of a domain's images lie at or above `low`, and at least 99% at or below `high`."""

    low: Tensor
    high: Tensor

    @classmethod
    def of(cls, *samples: Tensor) -> Self:
        """Wide enough for each sample of appearances."""
        low = torch.stack([sample.quantile(_TAIL, 0, interpolation="lower") for sample in samples])
        high = torch.stack([sample.quantile(1 - _TAIL, 0, interpolation="higher") for sample in samples])
        return cls(low.amin(0), high.amax(0))

    def excess(self, appearances: Tensor) -> Tensor:
        """Above zero where an image is noticeably out of range. (n, measurements) -> (n, measurements, 2)"""
        beyond = torch.stack([self.low - appearances, appearances - self.high], dim=2)
        return (beyond - _NOTICEABLE) / (self.high - self.low + _NOTICEABLE)[:, None]

    def oddities(self, appearances: Tensor) -> list[str | None]:
        """What is furthest out of range in each image, if anything is."""
        excess, places = self.excess(appearances).flatten(1).max(1)
        found = zip(excess.tolist(), places.tolist(), strict=True)
        return [_WORDS[place // 2][place % 2] if beyond > 0 else None for beyond, place in found]


def _parts(images: Inputs) -> Iterator[Tensor]:
    return (images[start : start + _IMAGES_AT_ONCE] / 255 for start in range(0, len(images), _IMAGES_AT_ONCE))


def _detail(images: Tensor) -> Tensor:
    steps = images.diff(dim=1)[:, :, 1:].abs() + images.diff(dim=2)[:, 1:].abs()
    detail = adaptive_avg_pool2d(steps.mean(3), _CELLS_A_SIDE).flatten(1)
    return detail / (detail.mean(1, keepdim=True) + 1e-3)


def _measure(images: Tensor) -> Tensor:
    grey = images.mean(3)
    contrast, steps = grey.std((1, 2)), torch.cat([grey.diff(dim=1).flatten(1), grey.diff(dim=2).flatten(1)], dim=1)
    edges = torch.cat([grey[:, 0], grey[:, -1], grey[:, :, 0], grey[:, :, -1]], dim=1)
    measurements = [
        grey.mean((1, 2)),
        contrast,
        (images.amax(3) - images.amin(3)).mean((1, 2)),
        (images[..., 0] - images[..., 2]).mean((1, 2)),
        steps.square().mean(1).sqrt() / (contrast + _NOTICEABLE),
        (steps.abs() <= _PLAIN).float().mean(1),
        edges.mean(1),
    ]
    return torch.stack(measurements, dim=1)
