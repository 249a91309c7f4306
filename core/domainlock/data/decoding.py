"""The one way from a file to the pixels that a model sees, for training and for checking alike."""

import io
import warnings

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from domainlock.errors import UnreadableImageError

Pixels = NDArray[np.uint8]

# Pillow would open some forty more, and hands EPS to an outside program.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
MAX_PIXELS = 160_000_000
_TOO_LARGE = f"The image has more than {MAX_PIXELS // 1_000_000} megapixels."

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
    except Image.DecompressionBombError:
        raise UnreadableImageError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableImageError("The file is not an image in a supported format.") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise UnreadableImageError(f"The image is damaged or cut short ({error}).") from None
    return image


def preprocess(image: Image.Image, size: int) -> Pixels:
    """Upright, in RGB, on white where it was transparent, and resized to (size, size, 3)."""
    if image.getexif():
        image = ImageOps.exif_transpose(image)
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
