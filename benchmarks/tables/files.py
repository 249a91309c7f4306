"""What a run does not measure itself: honest changes that it never met, junk, and whether its reasons are true."""

import io
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import fmean

import numpy as np
from PIL import Image

import domainlock
from domainlock.data.domain import sample_images
from domainlock.deciding.inputs import Picture
from domainlock.pipelines.map.sample import MapSample
from domainlock.runs.lock_run import LockRun

_IMAGES, _UNRELATED_IMAGES = 80, 8  # Of each domain.


def _webp(image: Image.Image) -> Image.Image:
    image.save(file := io.BytesIO(), "WEBP", quality=70)
    return Image.open(file)


def _tilted(image: Image.Image) -> Image.Image:
    """By three degrees, with the corners that it loses filled from the edge."""
    margin = max(image.size) // 10
    padded = Image.fromarray(np.pad(np.asarray(image), ((margin, margin), (margin, margin), (0, 0)), "edge"))
    return padded.rotate(3, Image.Resampling.BICUBIC).crop(
        (margin, margin, margin + image.width, margin + image.height)
    )


def _shadowed(image: Image.Image) -> Image.Image:
    light = np.interp(np.linspace(0, 1, image.width), [0.2, 0.5], [0.88, 1])
    return Image.fromarray((np.asarray(image) * light[:, None]).astype(np.uint8))


UNLISTED: dict[str, Callable[[Image.Image], Image.Image]] = {
    "WebP 70": _webp,
    "Tilted by 3°": _tilted,
    "A shadow over one side": _shadowed,
    "Black raised to 8/255": lambda image: image.point(lambda level: 8 + level * 247 // 255),
}


def refusal_rates(run: LockRun, source: Path, unrelated: list[Path]) -> dict[str, float]:
    model = domainlock.load(run)

    def refused(images: Iterable[Picture]) -> float:
        return fmean(found.decision == "unauthorized" for found in model.check(list(images)))

    images, side, random = _held_out(run, source), model.image_size, np.random.default_rng(0)
    colours = ("black", "white", "grey", "red", "green", "blue", "yellow", "tan")
    return {name: refused(map(change, images)) for name, change in UNLISTED.items()} | {
        "Blank": refused(Image.new("RGB", (side, side), colour) for colour in colours),
        "Noise": refused(random.integers(0, 256, (side, side, 3)[: 2 + n % 2], np.uint8) for n in range(12)),
        "Unrelated": refused(_pictures(unrelated, side)),
    }


def namings(run: LockRun, domains: dict[str, Path], unrelated: list[Path]) -> dict[str, float]:
    """The share of each domain's images, and of unrelated ones, whose reason names the one seen domain."""
    model = domainlock.load(run)
    groups: dict[str, Iterable[Picture]] = {name: _held_out(run, path) for name, path in domains.items()}
    groups["Unrelated"] = _pictures(unrelated, model.image_size)
    return {
        name: fmean("resembles" in one.reason for one in model.check(list(group))) for name, group in groups.items()
    }


def _held_out(run: LockRun, domain: Path) -> list[Image.Image]:
    names = [caption.file for caption in MapSample.load(run.map_file).captions if caption.domain == domain.stem]
    with zipfile.ZipFile(domain) as archive:
        return [Image.open(io.BytesIO(archive.read(name))).convert("RGB") for name in names[:_IMAGES]]


def _pictures(domains: list[Path], side: int) -> list[Picture]:
    return [image for path in domains for image in sample_images(str(path), _UNRELATED_IMAGES, side)]
