"""A domain, decoded once into memory from a built-in name, a folder or a zip."""

import hashlib
import statistics
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import NDArray
from PIL import Image

from domainlock.data import builtin
from domainlock.data.decoding import Pixels, decode, preprocess
from domainlock.data.files import Entry, list_files, read_in_parallel
from domainlock.data.layout import class_key, place_images
from domainlock.data.naming import BUILT_IN
from domainlock.errors import DataError, UnreadableImageError

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Domain:
    name: str
    images: Pixels  # (n, size, size, 3)
    labels: list[str | None]
    files: list[str]
    is_test: NDArray[np.bool_]  # In the domain's own test part.
    origins: NDArray[np.uint64]  # Equal for copies of one image, which no split may part.
    skipped: list[tuple[str, str]] = field(default_factory=list)  # (file, reason)


def load_domain(
    location: str,
    name: str,
    size: int,
    progress: Progress = lambda *_: None,
    without: Collection[str] = (),
    most: int | None = None,
) -> Domain:
    """The classes in `without` are left out, and never decoded. `most` takes an even sample of the files."""
    if location in BUILT_IN:
        return _load_built_in(location, size, without, most)
    entries = _entries(location)
    left_out = {entry for entry, label in _labels_by_file_name(entries, name) if label in without} if without else set()
    entries = [entry for entry in entries if entry not in left_out]
    if most:
        entries = [entries[index] for index in _spread(len(entries), most)]
    _require_memory(name, len(entries), size)
    images = np.empty((len(entries), size, size, 3), np.uint8)
    kept: list[Entry] = []
    skipped = []
    results = read_in_parallel([partial(entry.pixels, size) for entry in entries])
    for done, (entry, result) in enumerate(zip(entries, results, strict=True), 1):
        if isinstance(result, UnreadableImageError):
            skipped.append((entry.name, str(result)))
        else:
            images[len(kept)] = result
            kept.append(entry)
        progress(done, len(entries))
    if not kept:
        example = f" {skipped[0][0]}: {skipped[0][1]}" if skipped else ""
        raise DataError(f"{name} holds no readable image.{example}")
    images = images[: len(kept)]
    placements = place_images([entry.parts[:-1] for entry in (*kept, *left_out)], name)[: len(kept)]
    return Domain(
        name=name,
        images=images,
        labels=[placement.label for placement in placements],
        files=[entry.name for entry in kept],
        is_test=np.array([placement.is_test for placement in placements]),
        origins=_digests(images),
        skipped=skipped,
    )


def sample_images(location: str, count: int) -> list[Image.Image]:
    """Up to `count` images spread over a domain, at their own size, without decoding the rest."""
    if location in BUILT_IN:
        images = builtin.load(location).images
        return [Image.fromarray(images[index]) for index in _spread(len(images), count)]
    entries = _entries(location)
    found = []
    for index in _spread(len(entries), count):
        try:
            image = decode(entries[index].read())
        except UnreadableImageError:
            continue  # Loading the domain reports it.
        image.thumbnail((512, 512))
        found.append(image)
    return found


def class_names(location: str) -> list[str]:
    """From the folders alone, in alphabetical order."""
    if location in BUILT_IN:
        return [str(label) for label in np.unique(builtin.load(location).labels)]
    labels = {label for _, label in _labels_by_file_name(_entries(location), Path(location).name)}
    return sorted((label for label in labels if label is not None), key=class_key)


def count_files(location: str) -> int:
    return len(builtin.load(location).labels if location in BUILT_IN else _entries(location))


def typical_side(locations: Sequence[str]) -> float:
    """The median longer side of a sample of the images, in pixels, capped at 512."""
    sides = [max(image.size) for location in locations for image in sample_images(location, 9)]
    return statistics.median(sides or [0])


def _spread(total: int, count: int) -> list[int]:
    return np.linspace(0, total - 1, min(count, total)).round().astype(int).tolist()


def _entries(location: str) -> list[Entry]:
    entries = list_files(Path(location))
    if not entries:
        raise DataError(f"{location} holds no files.")
    return entries


def _labels_by_file_name(entries: list[Entry], name: str) -> list[tuple[Entry, str | None]]:
    """The class of each file that is named like an image."""
    endings = tuple(Image.registered_extensions())
    images = [entry for entry in entries if entry.parts[-1].lower().endswith(endings)]
    placements = place_images([entry.parts[:-1] for entry in images], name)
    return [(entry, placement.label) for entry, placement in zip(images, placements, strict=True)]


def _load_built_in(name: str, size: int, without: Collection[str], most: int | None) -> Domain:
    digits = builtin.load(name)
    rows = np.flatnonzero([str(label) not in without for label in digits.labels])
    rows = rows[_spread(len(rows), most)] if most else rows
    digits = builtin.Digits(*(values[rows] for values in digits))
    _require_memory(name, len(digits.images), size)
    images = digits.images
    if images.shape[1] != size:
        images = np.stack([preprocess(Image.fromarray(image), size) for image in images])
    return Domain(
        name=name,
        images=images,
        labels=[str(label) for label in digits.labels],
        files=[f"{label}/{index:04}" for index, label in zip(rows, digits.labels, strict=True)],
        is_test=np.zeros(len(images), bool),
        origins=_digests(digits.originals),
    )


def _digests(images: Pixels) -> NDArray[np.uint64]:
    return np.frombuffer(b"".join(hashlib.sha256(image.data).digest()[:8] for image in images), np.uint64)


def _require_memory(name: str, count: int, size: int) -> None:
    needed = count * size * size * 3
    # Splitting copies the images once.
    if 2 * needed > (free := psutil.virtual_memory().available):
        raise DataError(
            f"{name} needs {2 * needed / 1e9:.1f} GB of memory for {count:,} images at {size} px, and "
            f"{free / 1e9:.1f} GB is free. Use fewer images or a smaller image_size."
        )
