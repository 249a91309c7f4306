"""What the folders above each image mean: a wrapper, a domain, a training or test part, or a class."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import lru_cache
from typing import Literal, NamedTuple

Folders = tuple[str, ...]
Part = Literal["train", "val", "test"]

_PARTS: dict[str, Part] = {
    "train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val", "crossval": "val",
    "test": "test", "testing": "test",
}  # fmt: skip


class Placement(NamedTuple):
    label: str | None
    part: Part | None = None


class DomainFolders(Exception):
    """The folders at some level are domains, and not classes."""

    def __init__(self, above: Folders, names: list[str], within_parts: bool) -> None:
        self.above, self.names, self.within_parts = above, names, within_parts


@lru_cache(maxsize=1 << 16)
def class_key(name: str) -> str:
    """Equal for two spellings of one class that differ in case, Unicode form, or space and underscore."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def part_named(name: str) -> Part | None:
    """The part that a name such as `Train`, `imgs_valid` or `test.csv` speaks of."""
    found = {_PARTS[word] for word in re.findall("[a-z]+", class_key(name)) if word in _PARTS}
    return found.pop() if len(found) == 1 else None


def without_part(name: str) -> str:
    return " ".join(word for word in re.findall(r"[^\W_]+", name.lower()) if word not in (*_PARTS, "trainval"))


def place(folders: Collection[Folders]) -> dict[Folders, Placement]:
    """The class and part of the images in each of these folders."""
    return _place({path: path for path in folders}, (), None)


def _place(below: dict[Folders, Folders], above: Folders, part: Part | None) -> dict[Folders, Placement]:
    """`below` maps each whole path to what is still to be read of it."""
    groups: dict[str, dict[Folders, Folders]] = defaultdict(dict)
    for whole, rest in below.items():
        if rest:
            groups[rest[0]][whole] = rest[1:]
    placed = {whole: Placement(None, part) for whole, rest in below.items() if not rest}
    deep = {name for name, group in groups.items() if any(group.values())}
    if part is None and _are_parts(groups.keys(), deep):
        for name, group in groups.items():
            placed |= _place(group, (*above, name), part_named(name) or "train")
    elif len(groups) == 1 and deep:  # A wrapper, such as `office/images/`.
        placed |= _place(groups[name := deep.pop()], (*above, name), part)
    else:
        for name, group in groups.items():
            placed |= {whole: Placement(name, part or _own_part(rest)) for whole, rest in group.items()}
        if _hold_the_same_folders([group.values() for group in groups.values()]):
            raise DomainFolders(above, sorted(groups), part is not None)
    return placed


def _are_parts(names: Collection[str], deep: set[str]) -> bool:
    """`train` may also be a class, beside `bus`."""
    if names and all(name.lower() in _PARTS for name in names):
        return True
    parts = {part_named(name) for name in names} - {None}
    return len(parts) > 1 and any(part_named(name) == "train" for name in deep)


def _own_part(rest: Folders) -> Part | None:
    """In `class/test/image`."""
    return _PARTS.get(rest[0].lower()) if len(rest) == 1 else None


def _hold_the_same_folders(groups: list[Collection[Folders]]) -> bool:
    """As in `a/cat, a/dog, b/cat, b/dog`."""
    counts = Counter(
        key for paths in groups for key in {class_key(path[-1]) for path in paths if path and not _own_part(path)}
    )
    return sum(count > max(1, len(groups) / 2) for count in counts.values()) > 1
