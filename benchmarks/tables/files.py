"""Does a lock rest on the domain, or on the file? Refusal rates of re-saved, blank, noisy and unrelated images."""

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

_IMAGES = 100  # Held-out ones, of each domain.


def _saved(image: Image.Image, kind: str, **options: int) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


RESAVINGS: dict[str, Callable[[Image.Image], bytes]] = {
    "PNG": lambda image: _saved(image, "PNG", compress_level=1),
    "JPEG 85": lambda image: _saved(image, "JPEG", quality=85),
    "Enlarged twice": lambda image: _saved(image.resize((2 * image.width, 2 * image.height)), "PNG", compress_level=1),
}


def refusal_rates(run: LockRun, domains: dict[str, Path], unrelated: list[Path]) -> dict[str, dict[str, float]]:
    """By domain, how far each re-saving moves the rate; and under "junk", the rates themselves."""
    model, captions = domainlock.load(run), MapSample.load(run.map_file).captions

    def refused(images: Iterable[Picture]) -> float:
        return fmean(found.decision == "unauthorized" for found in model.check(list(images)))

    rates = {}
    for name, path in domains.items():
        with zipfile.ZipFile(path) as archive:
            files = [archive.read(caption.file) for caption in captions if caption.domain == name][:_IMAGES]
        images, usual = [Image.open(io.BytesIO(file)).convert("RGB") for file in files], refused(files)
        rates[name] = {way: refused(map(resave, images)) - usual for way, resave in RESAVINGS.items()}
    side, random = model.info.architecture.image_size, np.random.default_rng(0)
    colours = ("black", "white", "grey", "red", "green", "blue", "yellow", "tan")
    rates["junk"] = {
        "Blank": refused(Image.new("RGB", (side, side), colour) for colour in colours),
        "Noise": refused(random.integers(0, 256, (side, side, 3)[: 2 + n % 2], np.uint8) for n in range(20)),
    }
    if unrelated:
        rates["junk"]["Unrelated"] = refused(
            image for path in unrelated for image in sample_images(str(path), 10, side)
        )
    return rates
