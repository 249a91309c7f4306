"""Time and memory of locking as the images grow tenfold, through the command and from empty caches."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import print_header, print_row, timed_command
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


def main() -> None:
    print_header(f"Images, {_SIDE} px", "Classes", "Steps", "Whole run, s", "Peak memory, GB")
    for count, classes in ((10_000, 10), (10_000, 100), (100_000, 10)):
        with tempfile.TemporaryDirectory() as name:
            source, steps = write_images(Path(name, "images"), count, classes), count // _BATCH
            settings = (f"--set=steps={steps}", f"--set=image_size={_SIDE}")
            cost = timed_command(Path(name), "lock", "--source", source, *settings)
            print_row([f"{count:,}", classes, f"{steps:,}", f"{cost.seconds:.0f}", f"{cost.gigabytes:.1f}"])


if __name__ == "__main__":
    main()
