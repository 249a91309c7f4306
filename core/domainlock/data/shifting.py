"""Shifting an image away from its domain by hand, to see where the guard starts to refuse."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from domainlock.data.decoding import Pixels

_MOST_BLUR, _MOST_NOISE = 0.08, 80  # A share of the side; levels out of 255.
_TINT = np.array([1.0, 0.55, 0.1])
_LIKE_THE_GROUND = 90  # Levels. Pixels this far from the border's colour are no background at all.


class Shift(NamedTuple):
    """Each from 0 to 1, but for the rotation in degrees."""

    blur: float = 0
    noise: float = 0
    colour: float = 0
    background: float = 0
    rotation: float = 0

    def apply(self, pixels: Pixels) -> Pixels:
        side, random = len(pixels), np.random.default_rng(0)  # The same noise, so that a slider moves smoothly.
        ground = np.median(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), axis=0)
        fill = tuple(map(int, ground))
        image = Image.fromarray(pixels).rotate(self.rotation, Image.Resampling.BICUBIC, fillcolor=fill)
        values = np.asarray(image, np.float64)
        share = (1 - np.abs(values - ground).max(2, keepdims=True) / _LIKE_THE_GROUND).clip(0, 1)
        mottle = Image.fromarray(random.integers(30, 226, (5, 5, 3), np.uint8)).resize((side, side))
        values += self.background * share * (np.asarray(mottle) - values)
        values += self.colour * (values.mean(2, keepdims=True) * _TINT - values)
        image = Image.fromarray(values.round().astype(np.uint8))
        blurred = np.asarray(image.filter(ImageFilter.GaussianBlur(self.blur * _MOST_BLUR * side)))
        noisy = blurred + self.noise * _MOST_NOISE * random.normal(size=pixels.shape)
        return noisy.round().clip(0, 255).astype(np.uint8)
