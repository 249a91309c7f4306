"""Small pictures for pages."""

import base64
import io

import numpy as np
from PIL import Image

from domainlock.data.decoding import Pixels


def resized(pixels: Pixels, side: int) -> Pixels:
    """Enlarged without blending, so that one sees the pixels that the model saw."""
    how = Image.Resampling.NEAREST if side > len(pixels) else Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(pixels).resize((side, side), how))


def data_url(pixels: Pixels, side: int) -> str:
    file = io.BytesIO()
    Image.fromarray(resized(pixels, side)).save(file, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
