"""A drawing on the pad, sized and centred as MNIST's digits were."""

import numpy as np
from PIL import Image
from scipy.ndimage import center_of_mass

from domainlock.data.decoding import Pixels, preprocess

_FRAME, _BOX = 28, 20  # Pixels.


def framed_drawing(pixels: Pixels, size: int) -> Pixels | None:
    """White strokes on black fill a box, and their centre of mass lies in the middle. None if nothing is drawn."""
    drawing = Image.fromarray(pixels).convert("L")
    if (bounds := drawing.getbbox()) is None:
        return None
    strokes = drawing.crop(bounds)
    side = round(max(strokes.size) * _FRAME / _BOX)
    top, left = (round(middle - side / 2) for middle in center_of_mass(np.asarray(strokes)))
    framed = strokes.crop((left, top, left + side, top + side))
    return preprocess(framed.resize((_FRAME, _FRAME), Image.Resampling.BOX), size)
