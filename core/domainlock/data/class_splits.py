"""Which classes a vendor knows, and which a client meets as unknown, in the open-set literature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from domainlock.data.layout import class_key
from domainlock.errors import DataError

Names = Sequence[str]

_OFFICE_CALTECH = (
    "back_pack", "bike", "calculator", "headphones", "keyboard", "laptop_computer", "monitor", "mouse", "mug",
    "projector",
)  # fmt: skip
_VISDA_KNOWN = ("bicycle", "bus", "car", "motorcycle", "train", "truck")
_VISDA_UNKNOWN = ("aeroplane", "horse", "knife", "person", "plant", "skateboard")


@dataclass(frozen=True)
class ClassSplit:
    title: str
    classes: int  # How many the data set has.
    divide: Callable[[Names], tuple[Names, Names]]  # All names in alphabetical order -> known, unknown.
    vendor_settings: dict[str, object] = field(default_factory=dict)

    def fits(self, names: Names) -> bool:
        try:
            self.apply(names, "")
        except DataError:
            return False
        return True

    def apply(self, names: Names, domain: str) -> tuple[list[str], list[str]]:
        if len(names) != self.classes:
            raise DataError(f"The split for {self.title} needs {self.classes} classes, and {domain} has {len(names)}.")
        known, unknown = self.divide(sorted(names, key=class_key))
        return find_classes(known, names, domain), find_classes(unknown, names, domain)


def find_classes(wanted: Names, names: Names, domain: str) -> list[str]:
    """The domain's own spelling of each wanted class."""
    spellings = {class_key(name): name for name in names}
    if missing := [name for name in wanted if class_key(name) not in spellings]:
        raise DataError(f"{domain} has no class '{missing[0]}'. It has: {', '.join(names) or 'no class folders'}.")
    return [spellings[class_key(name)] for name in wanted]


def drawn_classes(names: Names, count: int, seed: int, domain: str) -> list[str]:
    if count > len(names):
        raise DataError(f"{count} classes cannot be drawn from {domain}, which has {len(names)} to draw from.")
    ordered = sorted(names, key=class_key)
    return [ordered[place] for place in sorted(np.random.default_rng(seed).permutation(len(names))[:count])]


def _office_caltech(names: Names) -> tuple[Names, Names]:
    known = set(map(class_key, _OFFICE_CALTECH))
    return _OFFICE_CALTECH, [name for name in names if class_key(name) not in known][-11:]


CLASS_SPLITS = {
    "digits": ClassSplit("digits, 0 to 5 known", 10, lambda _: (list("012345"), list("6789"))),
    "office31": ClassSplit("Office-31, Office-Caltech ten", 31, _office_caltech),
    "office31-first-ten": ClassSplit("Office-31, first ten", 31, lambda names: (names[:10], names[20:])),
    "office-home": ClassSplit("Office-Home", 65, lambda names: (names[:25], names[25:]), {"negative_count": 50_000}),
    "pacs": ClassSplit("PACS, first four", 7, lambda names: (names[:4], names[4:])),
    "visda": ClassSplit(
        "VisDA-2017", 12, lambda _: (_VISDA_KNOWN, _VISDA_UNKNOWN), {"negative_count": 50_000, "backbone": "vgg16"}
    ),
}
