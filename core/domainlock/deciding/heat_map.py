"""Where in an image it is unlike the authorized ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

from domainlock.data.decoding import Pixels
from domainlock.models.gaussian import Gaussian, log_distance

_USUAL_SHARE = 0.95
_FULL_GLOW = 0.7  # Above the usual log distance: twice its squared distance.
_GLOW, _DIMMED, _MOST_GLOW = np.array([255, 96, 0]), 0.6, 0.8


@dataclass(frozen=True)
class UsualPatches:
    """What a backbone makes of the patches of authorized images, as `Backbone.patches` gives them."""

    gaussian: Gaussian
    limit: Tensor  # (side, side): 95% of them lie no further from it. What is usual in one place may not be in another.

    @classmethod
    def fit(cls, patches: Tensor) -> Self:
        """Half of the images set the limit. (n, side, side, channels)"""
        gaussian = Gaussian.fit(patches[::2].flatten(0, 2))
        distances = _distances(gaussian, patches[1::2])
        usual = distances.mean((0, 1))
        return cls(gaussian, usual + (distances - usual).quantile(_USUAL_SHARE))

    def heat(self, patches: Tensor, size: int) -> Tensor:
        """Zero where a part is as usual, and up to 1. (n, side, side, channels) -> (n, size, size)"""
        beyond = interpolate(_distances(self.gaussian, patches) - self.limit, (size, size), mode="bilinear")[:, 0]
        return beyond.relu() / beyond.amax((1, 2), keepdim=True).clamp(min=_FULL_GLOW)

    def tensors(self) -> dict[str, Tensor]:
        return vars(self.gaussian) | {"limit": self.limit}

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> Self:
        return cls(Gaussian(**{key: tensors[key] for key in tensors.keys() - {"limit"}}), tensors["limit"])


def overlaid(pixels: Pixels, heat: Tensor) -> Pixels:
    """The image in dim grey, with an orange glow."""
    grey = _DIMMED * pixels.mean(2, keepdims=True)
    return (grey + _MOST_GLOW * heat.numpy()[..., None] ** 0.5 * (_GLOW - grey)).round().astype(np.uint8)


def _distances(gaussian: Gaussian, patches: Tensor) -> Tensor:
    """Each with its neighbours', since one patch alone is noisy. -> (n, 1, side, side)"""
    distances = log_distance(gaussian.offsets(patches.flatten(0, 2))).view(patches.shape[:3])
    return avg_pool2d(distances[:, None], 3, 1, 1, count_include_pad=False)
