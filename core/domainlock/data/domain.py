"""A domain, decoded, from any kind of location."""

import statistics
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from domainlock.data import builtin
from domainlock.data.decoding import Pixels, image_of, preprocess, side_of
from domainlock.data.entry import Entry, read_in_parallel
from domainlock.data.image_cache import decoded, digest_of
from domainlock.data.layout import class_key
from domainlock.data.listing import list_domain
from domainlock.data.naming import BUILT_IN, container_of
from domainlock.data.stack import Stack
from domainlock.errors import DataError, UnreadableImageError
from domainlock.progress import Progress, silent

_LARGEST_TYPICAL_SIDE = 512


@dataclass(frozen=True)
class Domain:
    name: str
    images: Stack  # (n, size, size, 3)
    labels: list[str | None]
    files: list[str]
    is_test: NDArray[np.bool_]  # In the domain's own test part.
    origins: NDArray[np.uint64]  # Equal for copies of one image, which no split may part.
    skipped: list[tuple[str, str]] = field(default_factory=list)  # (file, reason)
    lists: list[str] = field(default_factory=list)  # The files that the labels come from, if not from folders.
    groups: dict[int, str] = field(default_factory=dict)  # By row, where a list names them.
    built_in: bool = False  # Its images are known to be independent, however alike they look.
    entries: Sequence[Entry] = ()  # Its files, if it has any.

    def original(self, row: int, largest: int) -> Image.Image:
        """An image as it was before it was resized for the network, with no side above `largest`."""
        return image_of(self.entries[row].read(), largest) if self.entries else Image.fromarray(self.images[row])

    def renamed(self, names: Mapping[str, str]) -> Self:
        new = {class_key(old): name for old, name in names.items()}
        return replace(self, labels=[label and new.get(class_key(label), label) for label in self.labels])


def load_domain(
    location: str, name: str, size: int, progress: Progress = silent, without: Collection[str] = (), most: int = 0
) -> Domain:
    """The classes in `without` are left out, and never decoded. `most` takes an even sample of the files."""
    if location in BUILT_IN:
        return _load_built_in(location, size, without, most)
    listing, left_out = list_domain(location), set(map(class_key, without))
    wanted = [image for image in listing.images if image.label is None or class_key(image.label) not in left_out]
    wanted = [wanted[index] for index in _spread(len(wanted), most)] if most else wanted
    entries, others = [image.entry for image in wanted], [image.entry for image in listing.images]
    images, origins, problems = decoded(container_of(location)[0], location, entries, others, size, progress)
    skipped = sorted([*listing.skipped, *((entry.name, problem) for entry, problem in problems.items())])
    if not len(images):
        example = f" {skipped[0][0]}: {skipped[0][1]}" if skipped else ""
        raise DataError(f"{name} holds no readable image.{example}")
    kept, held_out = [image for image in wanted if image.entry not in problems], listing.held_out
    labels, files = [image.label for image in kept], [image.entry.name for image in kept]
    is_test = np.array([image.part == held_out for image in kept])
    groups = {row: image.group for row, image in enumerate(kept) if image.group}
    entries = [image.entry for image in kept]
    return Domain(name, images, labels, files, is_test, origins, skipped, listing.lists, groups, entries=entries)


def sample_images(location: str, count: int, size: int) -> list[Pixels]:
    """Up to `count` images spread over a domain, without decoding the rest."""
    if location in BUILT_IN:
        return list(_load_built_in(location, size, (), count).images[:])
    results = read_in_parallel([partial(entry.pixels, size) for entry in _sampled(location, count)])
    return [result for result in results if not isinstance(result, UnreadableImageError)]


def labelled_sample(location: str, count: int, size: int) -> list[tuple[Pixels, str]]:
    """As `sample_images`, with each one's class. Those that have none are left out."""
    if location in BUILT_IN:
        domain = _load_built_in(location, size, (), count)
        return list(zip(domain.images[:], map(str, domain.labels), strict=True))
    labelled = [image for image in list_domain(location).images if image.label is not None]
    chosen = [labelled[index] for index in _spread(len(labelled), count)]
    results = zip(read_in_parallel([partial(image.entry.pixels, size) for image in chosen]), chosen, strict=True)
    return [(pixels, class_key(str(image.label))) for pixels, image in results if isinstance(pixels, np.ndarray)]


def class_names(location: str) -> list[str]:
    """Without decoding, in alphabetical order, and one spelling of each."""
    if location in BUILT_IN:
        return [str(label) for label in np.unique(builtin.load(location).labels)]
    labels = {image.label for image in list_domain(location).images if image.label is not None}
    spellings = {class_key(label): label for label in sorted(labels, reverse=True)}
    return [spellings[key] for key in sorted(spellings)]


def count_files(location: str) -> int:
    return len(builtin.load(location).labels if location in BUILT_IN else list_domain(location).images)


def typical_side(locations: Sequence[str]) -> float:
    """The median longer side of a sample of the images, in pixels, capped at 512."""
    return statistics.median([side for location in locations for side in _sides(location)] or [0])


def _sides(location: str, count: int = 9) -> Iterator[int]:
    if location in BUILT_IN:
        yield from [builtin.SIZE] * count
        return
    for entry in _sampled(location, count):
        with suppress(UnreadableImageError):  # Loading the domain reports it.
            yield min(_LARGEST_TYPICAL_SIDE, side_of(entry.read()))


def _sampled(location: str, count: int) -> list[Entry]:
    images = list_domain(location).images
    return [images[index].entry for index in _spread(len(images), count)]


def _spread(total: int, count: int) -> list[int]:
    return np.linspace(0, total - 1, min(count, total)).round().astype(int).tolist()


def _load_built_in(name: str, size: int, without: Collection[str], most: int) -> Domain:
    digits = builtin.load(name)
    rows = np.flatnonzero([str(label) not in without for label in digits.labels])
    rows = rows[_spread(len(rows), most)] if most else rows
    digits = builtin.Digits(*(values[rows] for values in digits))
    images = Stack([digits.images])
    if size != builtin.SIZE:
        images = Stack.spooled(preprocess(Image.fromarray(image), size)[None] for image in digits.images)
    files = [f"{label}/{index:04}" for index, label in zip(rows, digits.labels, strict=True)]
    origins = np.array([digest_of(image.data) for image in digits.originals], np.uint64)
    return Domain(name, images, [*map(str, digits.labels)], files, np.zeros(len(images), bool), origins, built_in=True)
