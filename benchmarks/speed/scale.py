"""Locking as the images or the classes grow tenfold, through the command and from empty caches. Each is timed once."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import timed_command
from benchmarks.speed.line import Line
from domainlock.data import builtin

_SIDE, _BATCH = 64, 64


def write_images(folder: Path, count: int, classes: int = 10) -> Path:
    """JPEG files of the built-in digits, each in a tint of its own."""
    digits, random = builtin.load("mnist-5k"), np.random.default_rng(0)
    for number, row in enumerate(random.integers(len(digits.labels), size=count)):
        label = digits.labels[row] + 10 * random.integers(classes // 10)
        (file := folder / str(label) / f"{number}.jpg").parent.mkdir(parents=True, exist_ok=True)
        pixels = digits.images[row] * random.uniform(0.5, 0.8, 3) + random.uniform(0, 50, 3)
        Image.fromarray(pixels.astype(np.uint8)).resize((_SIDE, _SIDE)).save(file)
    return folder


def lines() -> Iterator[Line]:
    for count, classes in ((10_000, 10), (10_000, 100), (100_000, 10)):
        with tempfile.TemporaryDirectory() as name:
            source, steps = write_images(Path(name, "images"), count, classes), count // _BATCH
            settings = (f"--set=steps={steps}", f"--set=image_size={_SIDE}")
            cost = timed_command(Path(name), "lock", "--source", source, *settings)
            yield Line.of(f"`seal`, one pass over {count:,} images of {_SIDE} px in {classes} classes", [cost])
