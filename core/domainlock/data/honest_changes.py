"""What an honest customer's camera, light and software do to an image. A lock must not mind any of it.

Each change takes an image at its file's own size, and an amount. At ±1, that is the edge of the default tolerance.
"""

import io
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageEnhance, ImageFilter

Tolerance = Literal["strict", "default", "loose"]
REACH: dict[Tolerance, float] = {"strict": 0.25, "default": 1.0, "loose": 1.6}

_BRIGHTNESS, _CONTRAST, _WHITE_BALANCE = 0.25, 0.15, 0.08
_NOISE = 5  # Levels out of 255.
_BEST_QUALITY, _QUALITY_LOST = 95, 40
_CROPPED = 0.25  # Of one side: a square becomes 4:3.
_CHANCES = (0.15, 0.3, 0.6)  # That a mixture holds any one change. Each mixture has one of these.


class Draw(NamedTuple):
    amount: float
    random: Generator
    size: int  # The network's.


Change = Callable[[Image.Image, Draw], Image.Image]


def brightness(image: Image.Image, draw: Draw) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(1 + _BRIGHTNESS * draw.amount)


def contrast(image: Image.Image, draw: Draw) -> Image.Image:
    return ImageEnhance.Contrast(image).enhance(1 + _CONTRAST * draw.amount)


def white_balance(image: Image.Image, draw: Draw) -> Image.Image:
    """Red against blue, with green anywhere between."""
    gains = 1 + _WHITE_BALANCE * draw.amount * np.array([1, draw.random.uniform(-1, 1), -1], np.float32)
    return _as_image(np.asarray(image) * gains)


def noise(image: Image.Image, draw: Draw) -> Image.Image:
    grain = draw.random.standard_normal((image.height, image.width, draw.random.choice([1, 3, 3])), np.float32)
    return _as_image(np.asarray(image) + _NOISE * abs(draw.amount) * grain)


def blur(image: Image.Image, draw: Draw) -> Image.Image:
    """By half a pixel at 40 px, and by one at 240."""
    return image.filter(ImageFilter.GaussianBlur(abs(draw.amount) * (0.4 + min(image.size) / 400)))


def jpeg(image: Image.Image, draw: Draw) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=_quality(draw.amount))
    return Image.open(file)


def crop(image: Image.Image, draw: Draw) -> Image.Image:
    """Of the height, or for a negative amount of the width."""
    left = round(image.width * _CROPPED / 2 * max(0, -draw.amount))
    top = round(image.height * _CROPPED / 2 * max(0, draw.amount))
    return image.crop((left, top, image.width - left, image.height - top))


def resolution(image: Image.Image, draw: Draw) -> Image.Image:
    """Up to double, or down to half but not below the network's size."""
    factor = max(2 ** min(1, draw.amount), min(1, draw.size / min(image.size)))
    method = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)[draw.random.integers(3)]
    return image.resize((round(factor * image.width), round(factor * image.height)), method)


def gamma(image: Image.Image, draw: Draw) -> Image.Image:
    return image.point(lambda level: round(255 * (level / 255) ** 1.2**draw.amount))


def saturation(image: Image.Image, draw: Draw) -> Image.Image:
    return ImageEnhance.Color(image).enhance(1 + 0.2 * draw.amount)


def sharpening(image: Image.Image, draw: Draw) -> Image.Image:
    return ImageEnhance.Sharpness(image).enhance(1 + abs(draw.amount))


def reframing(image: Image.Image, draw: Draw) -> Image.Image:
    """A step closer, and to any side."""
    lost = 0.1 * abs(draw.amount) * np.array(image.size)
    left, top = (lost * draw.random.random(2)).round().tolist()
    return image.crop((left, top, left + image.width - round(lost[0]), top + image.height - round(lost[1])))


def shading(image: Image.Image, draw: Draw) -> Image.Image:
    """Uneven light: it falls off from the middle as a lens makes it, or from any other point."""
    centre = draw.random.uniform(-1, 1, 2) * draw.random.integers(2)
    across, down = ((np.linspace(-1, 1, side) - at) ** 2 for side, at in zip(image.size, centre, strict=True))
    distances = across + down[:, None]
    return _as_image(np.asarray(image) * (1 - _BRIGHTNESS * abs(draw.amount) * distances / distances.max())[..., None])


# In the order in which they happen. Mixtures hold more than is promised, so that a lock learns the kind, not the list.
_MIXED: tuple[Change, ...] = (
    reframing, crop, blur, shading, brightness, white_balance, noise,
    gamma, contrast, saturation, sharpening, resolution, jpeg,
)  # fmt: skip
_UNPROMISED = (reframing, shading, gamma, saturation, sharpening)


def mixture(image: Image.Image, draw: Draw) -> Image.Image:
    """At least one change. Each goes up to the amount, and mostly near it: the edges are where a lock minds."""
    random = draw.random
    chance, certain = random.choice(_CHANCES), random.choice(len(_MIXED))
    for number, change in enumerate(_MIXED):
        if number == certain or random.random() < chance / (1 + (change in _UNPROMISED)):
            amount = draw.amount * either_sign(random) * min(1, 1.2 * random.random() ** 0.5)
            image = change(image, draw._replace(amount=amount))
    return image


def darkening(image: Image.Image, draw: Draw) -> Image.Image:
    return brightness(image, draw._replace(amount=-abs(draw.amount)))


def brightening(image: Image.Image, draw: Draw) -> Image.Image:
    return brightness(image, draw._replace(amount=abs(draw.amount)))


def promised(reach: float) -> dict[str, Change]:
    """What a run measures, under the names that it has at this reach."""
    return {
        f"{_BRIGHTNESS * reach:.0%} darker": darkening,
        f"{_BRIGHTNESS * reach:.0%} brighter": brightening,
        f"Contrast ±{_CONTRAST * reach:.0%}": contrast,
        f"White balance ±{_WHITE_BALANCE * reach:.0%}": white_balance,
        f"Noise of {_NOISE * reach:.3g}/255": noise,
        "Slight blur": blur,
        f"JPEG {_quality(reach)}": jpeg,
        "Cropped to 4:3" if reach == 1 else f"Cropped by {_CROPPED * reach:.0%}": crop,
        "Other resolution": resolution,
        "Mixtures": mixture,
    }


def tolerance_in_words(reach: float) -> str:
    return (
        f"when they are up to {_BRIGHTNESS * reach:.0%} darker or brighter, saved as JPEG {_quality(reach)}, "
        "or a little noisy, blurred, tinted or cropped"
    )


def either_sign(random: Generator) -> int:
    return 1 if random.random() < 0.5 else -1


def _quality(amount: float) -> int:
    return round(_BEST_QUALITY - _QUALITY_LOST * abs(amount))


def _as_image(values: np.ndarray) -> Image.Image:
    return Image.fromarray(values.round().clip(0, 255).astype(np.uint8))
