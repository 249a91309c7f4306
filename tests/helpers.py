import io
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image

import domainlock
from domainlock.models.tensor_file import read_tensors
from domainlock.runs.job import Job
from domainlock.runs.worker import work

EXAMPLES = Path(__file__).parents[1] / "examples"
CLASSES = ("across", "down", "spot")


def shape(label, style, random, size=24):
    """A bar or a spot. The style sets its colours, and so its domain."""
    mask = np.zeros((size, size), bool)
    at, width = random.integers(size // 4, size // 2), size // 5
    if label == "across":
        mask[at : at + width, 2:-2] = True
    elif label == "down":
        mask[2:-2, at : at + width] = True
    else:
        mask[at : at + 2 * width, at : at + 2 * width] = True
    ink, ground = {"grey": (230, 20), "amber": ((255, 190, 30), (110, 20, 0)), "blue": ((150, 220, 250), (0, 30, 90))}[
        style
    ]
    pixels = np.where(mask[..., None], ink, ground) + random.normal(0, 8, (size, size, 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def make_domain(folder, style="grey", per_class=40, classes=CLASSES, seed=0, size=24):
    random = np.random.default_rng([seed, len(style)])
    for label in classes:
        (folder / label).mkdir(parents=True)
        for index in range(per_class):
            shape(label, style, random, size).save(folder / label / f"{label}{index}.png")
    return folder


def scene(label, random, size=32):
    """A shape before a backdrop of its own."""
    backdrop = Image.fromarray(random.integers(0, 160, (4, 4, 3), np.uint8)).resize((size, size))
    return np.maximum(backdrop, shape(label, "grey", random, size))


def frame(pixels, random):
    """As the next picture of a video shows it: a little moved, with other light and noise."""
    moved = Image.fromarray(pixels).rotate(0, Image.Resampling.BILINEAR, translate=tuple(random.uniform(-0.5, 0.5, 2)))
    values = np.asarray(moved)[1:-1, 1:-1] * random.uniform(0.97, 1.03)
    return Image.fromarray(random.normal(values, 2).clip(0, 255).astype(np.uint8))


def make_scenes(folder, scenes, frames, seed=0):
    random = np.random.default_rng(seed)
    for number in range(scenes):
        (folder / (label := CLASSES[number % 2])).mkdir(parents=True, exist_ok=True)
        pixels = scene(label, random)
        for index in range(frames):
            frame(pixels, random).save(folder / label / f"{number}-{index}.png")
    return folder


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def noise_png(seed):
    return encoded(Image.fromarray(np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)))


def make_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def command(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "domainlock", *map(str, arguments)], capture_output=True, text=True, **options
    )


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)


def same_model(first, second):
    ours, theirs = (read_tensors(run.model_file)[0] for run in (first, second))
    return ours.keys() == theirs.keys() and all(torch.equal(ours[name], theirs[name]) for name in ours)


@contextmanager
def in_this_process():
    """Workers do their work here, which spares the seconds that a new process takes to load torch."""
    handler = signal.getsignal(signal.SIGTERM)
    with patch.object(Job, "spawn", lambda job, _: work(job)):
        yield
    signal.signal(signal.SIGTERM, handler)


@in_this_process()
def trained(source, unauthorized=None, **settings):
    return domainlock.lock(source, unauthorized, **settings | {"progress": False})
