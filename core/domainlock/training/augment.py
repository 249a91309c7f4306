"""Batched augmentation. Each function takes images (n, s, s, 3) and amounts (AMOUNTS, n, 1, 1) in [-1, 1]."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

Augmentation = Callable[[Tensor, Tensor], Tensor]

AMOUNTS = 8
_MAX_ZOOM = 0.15
_MAX_TURN = math.radians(10)
_MAX_SHIFT = 0.08  # Of the image's side.
_MAX_JITTER = 0.4


def random_affine(images: Tensor, amounts: Tensor) -> Tensor:
    """Zoom, turn and shift. Pixels are moved and never blended: a blur would be a change of domain."""
    count, side = images.shape[:2]
    zoom, turn, down, right = amounts[:4]
    centre = (side - 1) / 2
    across = torch.arange(side, device=images.device) - centre
    cos, sin = ((1 + _MAX_ZOOM * zoom) * trig(_MAX_TURN * turn) for trig in (torch.cos, torch.sin))

    def nearest(offset: Tensor) -> Tensor:
        return (offset + centre).round_().clamp_(0, side - 1).long()

    rows = nearest(cos * across[:, None] + _MAX_SHIFT * side * down + sin * across)
    columns = nearest(cos * across + _MAX_SHIFT * side * right - sin * across[:, None])
    sources = (rows * side + columns).view(count, -1, 1).expand(-1, -1, 3)
    return images.flatten(1, 2).gather(1, sources).view_as(images)


def occasional_affine(images: Tensor, amounts: Tensor) -> Tensor:
    """For half of the images. A lock that saw only moved ones would go by their jagged edges and smeared borders."""
    return random_affine(images, amounts * (amounts[4] > 0))


def vary(images: Tensor, amounts: Tensor, mirror: bool) -> Tensor:
    """The augmentations of Kundu et al.: rotation, crop, colour jitter and, if `mirror`, a flip."""
    images = random_affine(images, amounts)
    if mirror:
        images = images.where(amounts[4, ..., None] < 0, images.flip(2))
    brightness, contrast, saturation = 1 + _MAX_JITTER * amounts[5:, ..., None]
    values = images * brightness
    values = values.mean(3, keepdim=True).lerp(values, saturation)
    values = values.mean((1, 2, 3), keepdim=True).lerp(values, contrast)
    return as_images(values)


def as_images(values: Tensor) -> Tensor:
    return values.round().clamp_(0, 255).byte().contiguous()
