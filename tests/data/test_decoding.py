import numpy as np
import pytest
from PIL import Image, ImageOps

from domainlock.data import decoding
from domainlock.data.decoding import decode, preprocess
from domainlock.errors import UnreadableImageError
from tests.helpers import encoded

RAMP = np.add.outer(np.arange(32) * 6, np.arange(32) * 2).astype(np.uint8)
RGB = np.stack([RAMP, RAMP.T, 255 - RAMP], axis=-1)


def seen(content):
    return preprocess(decode(content), 32).astype(int)


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "JPEG", "WEBP", "AVIF", "HEIF"])
def test_each_format_gives_the_pixels_that_were_saved(kind):
    assert np.abs(seen(encoded(Image.fromarray(RGB), kind, quality=95)) - RGB).mean() < 3


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_exif_rotation_is_applied(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = Image.fromarray(np.rot90(RGB))
    assert np.abs(seen(encoded(sideways, kind, exif=exif.tobytes(), quality=95)) - RGB).mean() < 3


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_agrees_with_pillow(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encoded(Image.fromarray(RGB), exif=exif)
    assert np.array_equal(seen(content), ImageOps.exif_transpose(decode(content)))


def test_black_ink_on_a_transparent_ground_stays_visible():
    ink = np.zeros((32, 32, 4), np.uint8)
    ink[..., 3] = RAMP
    assert np.array_equal(seen(encoded(Image.fromarray(ink)))[..., 0], 255 - RAMP)


@pytest.mark.parametrize(
    ("values", "kind"), [(RAMP.astype(np.uint16) * 257, "PNG"), (RAMP.astype(np.float32) / 255, "TIFF")]
)
def test_deep_images_are_scaled_and_not_clipped(values, kind):
    assert np.array_equal(seen(encoded(Image.fromarray(values), kind))[..., 1], RAMP)


def test_cmyk_is_converted():
    assert np.abs(seen(encoded(Image.fromarray(RGB).convert("CMYK"), "JPEG", quality=98)) - RGB).mean() < 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"a shopping list", "not an image"),
        (encoded(Image.fromarray(RGB), "EPS"), "not an image"),
        (encoded(Image.fromarray(RGB), "JPEG")[:-60], "cut short"),
        (encoded(Image.fromarray(RGB), "WEBP", exif=b"not exif at all"), "damaged"),
    ],
    ids=["empty", "text", "eps", "truncated", "bad exif"],
)
def test_an_unreadable_file_names_its_cause(content, cause):
    with pytest.raises(UnreadableImageError, match=cause):
        decode(content)


def test_too_many_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_PIXELS", 1000)
    with pytest.raises(UnreadableImageError, match="megapixels"):
        decode(encoded(Image.fromarray(RGB)))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP", "GIF", "BMP"])
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_is_read_or_unreadable_and_never_crashes(kind):
    random = np.random.default_rng(0)
    exif = Image.Exif()
    exif[0x0112] = 6
    whole = np.frombuffer(encoded(Image.fromarray(RGB), kind, exif=exif), np.uint8)
    refused = 0
    for _ in range(60):
        damaged = whole.copy()
        damaged[random.integers(0, 120, 2)] = random.integers(0, 256, 2)
        try:
            assert seen(damaged.tobytes()).shape == (32, 32, 3)
        except UnreadableImageError:
            refused += 1
    assert refused
