"""The one way from a file to the pixels that a model sees, for training and for checking alike."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError
from pillow_heif import register_heif_opener

from domainlock.data.limits import MAX_PIXELS
from domainlock.errors import UnreadableImageError

Pixels = NDArray[np.uint8]

# Pillow would open some forty more, and hands EPS to an outside program.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
ENDINGS = (
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff", ".bmp", ".gif",
    ".ppm", ".pgm", ".pbm",
)  # fmt: skip
HEAD_BYTES = 32  # Enough to tell the format.
_LARGE_PIXELS = 30_000_000
_one_large_image = threading.Lock()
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


def require_image(head: bytes) -> None:
    if not head:
        raise UnreadableImageError("The file is empty.")
    Image.init()
    recognisers = (Image.OPEN[name][1] for name in FORMATS if name in Image.OPEN)
    if not any(recognises and recognises(head[:HEAD_BYTES]) for recognises in recognisers):
        raise UnreadableImageError("The file is not an image in a supported format.")


def pixels_of(content: bytes, size: int) -> Pixels:
    """What a model sees of a file."""
    with _loaded(content) as image:
        return preprocess(image, size)


def image_of(content: bytes, largest: int) -> Image.Image:
    """At its own size, but with no side above `largest`."""
    with _loaded(content) as image:
        rgb = as_rgb(image)
        return rgb.resize((min(rgb.width, largest), min(rgb.height, largest)), reducing_gap=3.0)


def side_of(content: bytes) -> int:
    """The longer side, in pixels, without decoding."""
    with _opened(content) as image:
        return max(image.size)


def preprocess(image: Image.Image, size: int) -> Pixels:
    """-> (size, size, 3)"""
    return np.asarray(as_rgb(image).resize((size, size), Image.Resampling.BILINEAR, reducing_gap=3.0))


def as_rgb(image: Image.Image) -> Image.Image:
    """Upright, in sRGB, and on white where it was transparent."""
    profile = image.info.get("icc_profile")
    if (orientation := _orientation(image)) in _TURNS:
        image = image.transpose(_TURNS[orientation])
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    if image.has_transparency_data:
        ink, image = image if image.mode == "RGBA" else image.convert("RGBA"), Image.new("RGB", image.size, "white")
        image.paste(ink, mask=ink)
    if profile:
        image = _to_srgb(image, profile)
    return image if image.mode == "RGB" else image.convert("RGB")


@contextmanager
def _loaded(content: bytes) -> Iterator[Image.Image]:
    """Very large images take turns, whatever the number of threads."""
    with _opened(content) as image, _one_large_image if image.width * image.height > _LARGE_PIXELS else nullcontext():
        image.load()
        yield image


@contextmanager
def _opened(content: bytes) -> Iterator[Image.Image]:
    """At the first frame. Whatever goes wrong while it is open makes the file unreadable."""
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        yield image
    except Image.DecompressionBombError:
        raise UnreadableImageError(f"The image has more than {MAX_PIXELS // 1_000_000} megapixels.") from None
    except UnidentifiedImageError:
        require_image(content)
        raise UnreadableImageError("The image is damaged or cut short (its header cannot be read).") from None
    except MemoryError:
        raise
    except Exception as error:  # Each of Pillow's decoders fails in its own way.
        raise UnreadableImageError(f"The image is damaged or cut short ({error}).") from None


def _orientation(image: Image.Image) -> int | None:
    """Viewers show an image whose EXIF is broken, and so do we."""
    with suppress(Exception):
        return int(image.getexif()[ExifTags.Base.Orientation])
    return None


def _to_srgb(image: Image.Image, embedded: bytes) -> Image.Image:
    """Phones save Display P3, and print shops CMYK: the same picture in other numbers. A broken profile is ignored."""
    with suppress(OSError, TypeError, ImageCms.PyCMSError):
        profile = ImageCms.ImageCmsProfile(io.BytesIO(embedded))
        if image.mode in ("RGB", "CMYK") and "srgb" not in ImageCms.getProfileDescription(profile).lower():
            return ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB") or image
    return image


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
