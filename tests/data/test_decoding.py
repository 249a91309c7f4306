import io

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from domainlock.data import decoding
from domainlock.data.decoding import pixels_of
from domainlock.errors import UnreadableImageError
from tests.helpers import encoded

ANIMATED = ("GIF", "PNG", "WEBP", "TIFF")
RAMP = np.add.outer(np.arange(32) * 6, np.arange(32) * 2).astype(np.uint8)
RGB = np.stack([RAMP, RAMP.T, 255 - RAMP], axis=-1)


def seen(content):
    return pixels_of(content, 32).astype(int)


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
    assert np.array_equal(seen(content), ImageOps.exif_transpose(Image.open(io.BytesIO(content))))


def test_black_ink_on_a_transparent_ground_stays_visible():
    ink = np.zeros((32, 32, 4), np.uint8)
    ink[..., 3] = RAMP
    assert np.array_equal(seen(encoded(Image.fromarray(ink)))[..., 0], 255 - RAMP)


@pytest.mark.parametrize(
    ("values", "kind"), [(RAMP.astype(np.uint16) * 257, "PNG"), (RAMP.astype(np.float32) / 255, "TIFF")]
)
def test_deep_images_are_scaled_and_not_clipped(values, kind):
    assert np.array_equal(seen(encoded(Image.fromarray(values), kind))[..., 1], RAMP)


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("L", "PNG", {}),
        ("1", "TIFF", {}),
        ("P", "GIF", {}),
        ("P", "BMP", {}),
        ("CMYK", "TIFF", {}),
        ("RGB", "JPEG", {"progressive": True}),
        ("RGB", "WEBP", {"exif": b"not exif at all"}),
        *(("RGB", kind, {"save_all": True, "append_images": [Image.new("RGB", (32, 32))]}) for kind in ANIMATED),
    ],
)
def test_a_file_gives_what_its_pixels_give_as_a_png(mode, kind, options):
    content = encoded(Image.fromarray(RGB).convert(mode), kind, **options)
    assert np.array_equal(seen(content), seen(encoded(Image.open(io.BytesIO(content)).convert("RGB"))))
    assert seen(content).mean() > 80  # Not the later, black frame.


@pytest.mark.parametrize("mode", ["LA", "P"])
def test_other_kinds_of_transparency_are_white_too(mode):
    image, options = Image.new(mode, (32, 32)), {"transparency": 0} if mode == "P" else {}
    assert (seen(encoded(image, **options)) == 255).all()


def test_a_colour_profile_is_applied_and_a_broken_one_ignored():
    usual = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # The same profile with its red and blue primaries exchanged, and another name.
    swapped = usual.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    assert np.abs(seen(encoded(Image.fromarray(RGB[..., ::-1]), icc_profile=swapped)) - RGB).max() <= 1
    assert np.array_equal(seen(encoded(Image.fromarray(RGB), icc_profile=b"broken")), RGB)


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "JPEG", "GIF", "WEBP", "AVIF", "HEIF"])
def test_half_a_file_is_unreadable(kind):
    content = encoded(Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)), kind)
    with pytest.raises(UnreadableImageError, match="cut short"):
        seen(content[: len(content) // 2])


def test_a_108_megapixel_photograph_passes():
    assert np.abs(seen(encoded(Image.new("RGB", (12000, 9000), (200, 100, 50)), "JPEG")) - (200, 100, 50)).max() <= 2


def test_cmyk_is_converted():
    assert np.abs(seen(encoded(Image.fromarray(RGB).convert("CMYK"), "JPEG", quality=98)) - RGB).mean() < 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"a shopping list", "not an image"),
        (encoded(Image.fromarray(RGB), "EPS"), "not an image"),
        (encoded(Image.fromarray(RGB), "JPEG")[:-60], "cut short"),
        (encoded(Image.fromarray(RGB))[:20], "cut short"),
    ],
    ids=["empty", "text", "eps", "truncated", "half a header"],
)
def test_an_unreadable_file_names_its_cause(content, cause):
    with pytest.raises(UnreadableImageError, match=cause):
        seen(content)


def test_too_many_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_PIXELS", 1000)
    with pytest.raises(UnreadableImageError, match="megapixels"):
        seen(encoded(Image.fromarray(RGB)))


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
