"""What the folders above each image mean: a wrapper, a training or test part, or a class."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from domainlock.errors import DataError

Folders = tuple[str, ...]

_TRAINING_PARTS = {"train", "training"}
_VALIDATION_PARTS = {"val", "valid", "validation"}
_TEST_PARTS = {"test", "testing"}
_PARTS = _TRAINING_PARTS | _VALIDATION_PARTS | _TEST_PARTS


class Placement(NamedTuple):
    label: str | None
    is_test: bool


def class_key(name: str) -> str:
    """Equal for two spellings of one class that differ in case, Unicode form, or space and underscore."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def place_images(folders: Sequence[Folders], domain: str) -> list[Placement]:
    """The class and part of each image, from the folders that it lies in."""
    folders = _unwrap(folders)
    tops = {path[0].casefold() for path in folders if path}
    if not (tops and tops <= _PARTS):
        return [Placement(label, False) for label in _labels(folders, domain)]
    held_out = _TEST_PARTS if tops & _TEST_PARTS else _VALIDATION_PARTS
    members: dict[str, list[int]] = defaultdict(list)
    for index, path in enumerate(folders):
        members[path[0].casefold() if path else ""].append(index)
    placements = {}
    for part, indices in members.items():
        labels = _labels(_unwrap([folders[index][1:] for index in indices]), domain)
        for index, label in zip(indices, labels, strict=True):
            placements[index] = Placement(label, part in held_out)
    return [placements[index] for index in range(len(folders))]


def _unwrap(folders: Sequence[Folders]) -> Sequence[Folders]:
    """Drop folders that hold every other folder, such as `office/images/`."""
    while len({path[0] for path in folders if path}) == 1 and any(len(path) > 1 for path in folders):
        folders = [path[1:] for path in folders]
    return folders


def _labels(folders: Sequence[Folders], domain: str) -> list[str | None]:
    _refuse_two_readings(folders, domain)
    return [path[0] if path else None for path in folders]


def _refuse_two_readings(folders: Sequence[Folders], domain: str) -> None:
    """`a/cat, a/dog, b/cat, b/dog` has either two classes a and b, or two domains."""
    below: dict[str, set[Folders]] = defaultdict(set)
    for path in folders:
        if path:
            below[path[0]].add(path[1:])
    shared = sorted(set.intersection(*below.values()) - {()}) if len(below) > 1 else []
    if len(shared) > 1:
        first, second, *_ = sorted(below)
        raise DataError(
            f"In {domain}, the folders {first} and {second} both hold {'/'.join(shared[0])} and "
            f"{'/'.join(shared[1])}, so it is unclear which level names the classes. Give one folder "
            "per domain, laid out as class/image or train/class/image."
        )
