"""Restyled images: the source's content in looks that the source does not have.

Each style takes images (n, 3, s, s) from 0 to 1, and a strength (n, 1, 1, 1) from 0 to 1. The weakest is still
plain to see, and beyond the honest changes of the default tolerance. They are made once, on the host.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, avg_pool2d, conv2d, grid_sample, interpolate, max_pool2d, pad

from domainlock.models.streaming import Inputs
from domainlock.progress import Progress, silent

Style = Callable[[Tensor, Tensor], Tensor]

_PIXELS_AT_ONCE = 32 * 32 * 32  # Images in a group share their styles, and choices such as a kernel's size.
_CHANCE_OF_ANOTHER_STYLE = 0.5
_MOST_STYLES = 3
_LEAST_CHANGE = 0.03  # Root mean square. A grey image that is turned grey is no negative.


def restyle(
    images: Inputs, count: int, progress: Progress = silent, first_styles: Sequence[Style] = ()
) -> tuple[Tensor, Tensor]:
    """Up to `count` restyled images, and the row that each was made from. (n, s, s, 3) -> (m, s, s, 3), (m,)

    Each gets one of `first_styles`, by default any, and perhaps more styles after it.
    """
    first_styles = first_styles or STYLES
    rows = torch.randperm(max(count, len(images)))[:count] % len(images)
    made, parents = [], []
    groups = rows.split(max(1, min(_PIXELS_AT_ONCE // images.shape[1] ** 2, count // (4 * len(first_styles)))))
    for number, group in enumerate(groups):
        styled = original = images[group].permute(0, 3, 1, 2) / 255
        more = (torch.rand(_MOST_STYLES - 1) < _CHANCE_OF_ANOTHER_STYLE).cumprod(0).sum()
        further = [STYLES[pick] for pick in torch.randint(len(STYLES), (int(more),)).tolist()]
        for style in [first_styles[number % len(first_styles)], *further]:
            styled = style(styled, torch.rand(len(group), 1, 1, 1)).clamp(0, 1)
        changed = (styled - original).square().mean((1, 2, 3)).sqrt() >= _LEAST_CHANGE
        made.append((255 * styled[changed]).round().byte().permute(0, 2, 3, 1))
        parents.append(group[changed])
        progress(number + 1, len(groups))
    return torch.cat(made), torch.cat(parents)


def contentless(side: int) -> Tensor:
    """Pictures of nothing: plain greys from black to white, plain colours, and noise. -> (n, side, side, 3)"""
    plain = torch.cat([torch.linspace(0, 1, 8)[:, None].expand(-1, 3), torch.rand(16, 3)])
    noise = torch.cat([torch.rand(4, side, side, 3), torch.rand(4, side, side, 1).expand(-1, -1, -1, 3)])
    return (255 * torch.cat([plain[:, None, None].expand(-1, side, side, -1), noise])).round().byte()


def random_convolution(images: Tensor, strength: Tensor) -> Tensor:
    count, side = len(images), 2 * _whole(0, 2) + 1
    kernels = torch.randn(3 * count, 3, side, side)
    mixed = conv2d(_padded(images, side // 2).flatten(0, 1)[None], kernels, groups=count).view_as(images)
    return images.lerp(_stretched(mixed), 0.4 + 0.6 * strength)


def blur(images: Tensor, strength: Tensor) -> Tensor:
    side = images.shape[-1]
    return _resized(_resized(images, _whole(side // 5, side // 2)), side)


def sharpen(images: Tensor, strength: Tensor) -> Tensor:
    return images + (2 + 3 * strength) * (images - _smoothed(images, _whole(1, 2)))


def grain(images: Tensor, strength: Tensor) -> Tensor:
    return images + (0.06 + 0.15 * strength) * torch.randn(len(images), _whole(0, 1) * 2 + 1, *images.shape[2:])


def grey(images: Tensor, strength: Tensor) -> Tensor:
    return images.mean(1, keepdim=True).expand_as(images)


def saturate(images: Tensor, strength: Tensor) -> Tensor:
    return grey(images, strength).lerp(images, 2 + 2 * strength)


def tint(images: Tensor, strength: Tensor) -> Tensor:
    gain, lift = (0.2 + 0.15 * strength) * torch.randn(2, len(images), 3, 1, 1)
    return images * (1 + gain) + lift / 2


def expose(images: Tensor, strength: Tensor) -> Tensor:
    return images * (2 + strength) ** (2 * _whole(0, 1) - 1)


def fade(images: Tensor, strength: Tensor) -> Tensor:
    return images.lerp(torch.rand(len(images), 1, 1, 1).expand_as(images), 0.5 + 0.3 * strength)


def harden(images: Tensor, strength: Tensor) -> Tensor:
    """More contrast, up to two tones."""
    return 0.5 + (_stretched(images) - 0.35 - 0.3 * torch.rand(len(images), 1, 1, 1)) * (1.5 + 4 * strength)


def ink(images: Tensor, strength: Tensor) -> Tensor:
    """What stands out from the usual colour, in white on black or in black on white."""
    usual = images.flatten(2).median(2).values[..., None, None]
    marks = harden(grey((images - usual).abs(), strength), strength)
    return 1 - marks if _whole(0, 1) else marks


def stencil(images: Tensor, strength: Tensor) -> Tensor:
    """What stands out from the usual colour, with its own soft edges, on a ground of pure black or white."""
    usual, side = images.flatten(2).median(2).values[..., None, None], images.shape[-1]
    marks, faintest = _stretched(grey((images - usual).abs(), strength)), 0.05 + 0.3 * strength
    marks = ((marks - faintest) / (0.95 - faintest - 0.3 * torch.rand_like(strength))).clamp(0, 1)
    if _whole(0, 1):
        marks = _resized(_resized(marks, _whole(7 * side // 16, 7 * side // 8)), side)
    return marks if _whole(0, 2) else 1 - marks


def photocopy(images: Tensor, strength: Tensor) -> Tensor:
    return harden(grey(images, strength), strength)


def outline(images: Tensor, strength: Tensor) -> Tensor:
    edges = _stretched(grey((images - _smoothed(images, _whole(1, 2))).abs(), strength))
    return 1 - edges * (1 + 3 * strength)


def flatten(images: Tensor, strength: Tensor) -> Tensor:
    """Areas of flat colour."""
    levels = (2 + 3 * (1 - strength)).round()
    return (_smoothed(images, max(1, images.shape[-1] // 64)) * levels).round() / levels


def invert(images: Tensor, strength: Tensor) -> Tensor:
    return 1 - images


def swell(images: Tensor, strength: Tensor) -> Tensor:
    """Light or dark areas grow, as with a broader or a finer pen."""
    sign, reach = 2 * _whole(0, 1) - 1, _whole(1, max(1, images.shape[-1] // 64))
    return sign * max_pool2d(sign * images, 2 * reach + 1, 1, reach)


def texture(images: Tensor, strength: Tensor) -> Tensor:
    """As if printed on, or seen against, something mottled."""
    count, side = len(images), images.shape[-1]
    mottle = _resized(torch.rand(count, _whole(0, 1) * 2 + 1, *[_whole(2, side // 4)] * 2), side)
    ground = torch.rand(count, 3, 1, 1).lerp(mottle, torch.rand(count, 1, 1, 1))
    return images.lerp(images * ground if _whole(0, 1) else (images - ground).abs(), 0.4 + 0.6 * strength)


def zoom(images: Tensor, strength: Tensor) -> Tensor:
    """Closer or further than training's own augmentation goes."""
    side = images.shape[-1]
    margin = _whole(side // 8, side // 4)
    framed = images[..., margin:-margin, margin:-margin] if _whole(0, 1) else _padded(images, 2 * margin)
    return _resized(framed, side)


def close_up(images: Tensor, strength: Tensor) -> Tensor:
    """Framed more tightly, as by a camera with fewer pixels that makes up for them with contrast."""
    side = images.shape[-1]
    margin = _whole(side // 8, side // 5)
    framed = images[..., margin:-margin, margin:-margin]
    coarse = _resized(framed, _whole(7 * side // 16, side - 2 * margin))
    return _resized(coarse.mean((2, 3), keepdim=True).lerp(coarse, 1 + strength).clamp(0, 1), side)


def duotone(images: Tensor, strength: Tensor) -> Tensor:
    """One colour for the dark parts, and another for the light ones."""
    dark, light = 0.5 * torch.rand(2, len(images), 3, 1, 1)
    return (strength * dark).lerp(1 - 1.6 * light, _stretched(grey(images, strength)))


def warp(images: Tensor, strength: Tensor) -> Tensor:
    """Wobbly lines, as from a free hand."""
    count, side = len(images), images.shape[-1]
    cells = _whole(max(2, side // 12), side // 4)
    flow = _resized(torch.randn(count, 2, cells, cells), side) * (0.5 + strength) / cells
    grid = affine_grid(torch.eye(2, 3).expand(count, 2, 3), list(images.shape), align_corners=False)
    return grid_sample(images, grid + flow.permute(0, 2, 3, 1), padding_mode="border", align_corners=False)


def roughen(images: Tensor, strength: Tensor) -> Tensor:
    """Shading at every scale, as real surfaces have."""
    count, side = len(images), images.shape[-1]
    shading = torch.zeros_like(images)
    for cells in (side >> octave for octave in range(min(6, side.bit_length() - 1))):
        shading += _resized(torch.randn(count, 1, cells, cells) + 0.3 * torch.randn(count, 3, cells, cells), side)
    return images * (0.9 + (0.04 + 0.1 * strength) * shading)


def dab(images: Tensor, strength: Tensor) -> Tensor:
    """Brush strokes, by Kuwahara's filter: each pixel takes the mean of the calmest of the four squares at it."""
    side = images.shape[-1]
    reach = _whole(1 + side // 128, 1 + side // 64)

    def corners(values: Tensor) -> Tensor:
        padded, starts = _padded(values, reach), (0, 2 * reach)
        return torch.stack([padded[..., top : top + side, left : left + side] for top in starts for left in starts])

    means = _smoothed(images, reach)
    variances = (_smoothed(images.square(), reach) - means.square()).sum(1, keepdim=True)
    return corners(means).take_along_dim(corners(variances).min(0, keepdim=True).indices, 0)[0]


STYLES: list[Style] = [
    random_convolution, blur, sharpen, grain, grey, saturate, tint, expose, fade, harden, ink, outline, flatten,
    invert, swell, texture, zoom, warp, roughen, dab, photocopy, ink, stencil,
]  # fmt: skip
# A network that learns from nothing has to be shown plain differences most: subtle ones cost it the honest changes.
# Clean marks on a plain ground are the commonest other domain, and lie at the edge of many sources.
BOLD_STYLES: list[Style] = [
    *STYLES, *[stencil] * 16, *[ink] * 5, *[blur] * 4, *[close_up] * 8, *[duotone] * 5,
    zoom, warp, swell, outline, photocopy, grey, invert, texture, random_convolution,
]  # fmt: skip


def _whole(lowest: int, highest: int) -> int:
    return int(torch.randint(lowest, highest + 1, ()))


def _padded(images: Tensor, margin: int) -> Tensor:
    return pad(images, [margin] * 4, "replicate")


def _smoothed(images: Tensor, reach: int) -> Tensor:
    return avg_pool2d(_padded(images, reach), 2 * reach + 1, 1)


def _resized(images: Tensor, side: int) -> Tensor:
    return interpolate(images, (side, side), mode="bilinear", antialias=True)


def _stretched(images: Tensor) -> Tensor:
    low, high = images.amin((1, 2, 3), keepdim=True), images.amax((1, 2, 3), keepdim=True)
    return (images - low) / (high - low + 1e-6)
