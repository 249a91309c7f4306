"""Changes to images that probes make. Each takes and gives uint8 images (n, s, s, 3)."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

_NOISE = 0.2


def with_histogram_of(images: Tensor, models: Tensor) -> Tensor:
    """Each channel takes its model's values, in its own order."""
    order = images.flatten(1, 2).argsort(dim=1, stable=True)
    values = models.flatten(1, 2).sort(dim=1).values
    return torch.empty_like(values).scatter_(1, order, values).view_as(images)


def with_spectrum_of(images: Tensor, models: Tensor) -> Tensor:
    """As much detail at each scale as the models have on average. The phases, and so the shapes, stay."""
    own, theirs = (torch.fft.rfft2(pictures.float(), dim=(1, 2)) for pictures in (images, models))
    gain = theirs.abs().mean(0) / own.abs().mean(0).clamp(min=1e-3)
    return _as_images(torch.fft.irfft2(own * gain, images.shape[1:3], dim=(1, 2)))


def with_both(images: Tensor, models: Tensor) -> Tensor:
    return with_histogram_of(with_spectrum_of(images, models), models)


# A probe tries the image as it is, and then these in turn.
RESTYLINGS: tuple[Callable[[Tensor, Tensor], Tensor], ...] = (with_spectrum_of, with_histogram_of, with_both)


def perturbations(images: Tensor) -> list[Tensor]:
    """TransNTL's three: added noise, multiplied noise, and a 5×5 blur."""
    values = images.float()
    blurred = avg_pool2d(values.permute(0, 3, 1, 2), 5, 1, 2, count_include_pad=False).permute(0, 2, 3, 1)
    noisy = values + 255 * _NOISE * torch.randn_like(values), values * (1 + _NOISE * torch.randn_like(values))
    return [_as_images(changed) for changed in (*noisy, blurred)]


def _as_images(values: Tensor) -> Tensor:
    return values.round().clamp(0, 255).byte().contiguous()
