"""The one way from a file to the pixels that a model sees, for training and for checking alike."""

import io
import struct
import warnings

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError
from pillow_heif import register_heif_opener

from domainlock.errors import UnreadableImageError

Pixels = NDArray[np.uint8]

# Pillow would open some forty more, and hands EPS to an outside program.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
MAX_PIXELS = 160_000_000
_TOO_LARGE = f"The image has more than {MAX_PIXELS // 1_000_000} megapixels."
# By EXIF orientation. ImageOps.exif_transpose also rewrites the other tags, and fails on odd ones.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

register_heif_opener()
# Pillow starts to warn below the size of a phone's photograph; MAX_PIXELS is checked instead.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def decode(content: bytes) -> Image.Image:
    """The first frame of an image file, fully read."""
    if not content:
        raise UnreadableImageError("The file is empty.")
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        image.load()
        image.getexif()
    except Image.DecompressionBombError:
        raise UnreadableImageError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableImageError("The file is not an image in a supported format.") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        raise UnreadableImageError(f"The image is damaged or cut short ({error}).") from None
    return image


def preprocess(image: Image.Image, size: int) -> Pixels:
    """Upright, in RGB, on white where it was transparent, and resized to (size, size, 3)."""
    if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in _TURNS:
        image = image.transpose(_TURNS[orientation])
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    return np.asarray(image.resize((size, size), Image.Resampling.BILINEAR, reducing_gap=3.0))


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep images to all white or all black."""
    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    if image.mode.startswith("I;16"):
        white = 65535.0
    else:
        # 32-bit files do not state their range: take the smallest usual one that holds the values.
        peak = float(values.max())
        white = next((usual for usual in (1.0, 255.0, 65535.0) if peak <= usual), peak)
    return Image.fromarray(np.rint(values.clip(0, white) * (255 / white)).astype(np.uint8))
