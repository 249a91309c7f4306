"""The domains of one run, with classes matched by name and images split by role."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from domainlock.data.domain import Domain
from domainlock.data.layout import class_key
from domainlock.data.lists import is_list
from domainlock.data.splits import MOST_CALIBRATING, Groups, Role, Rows, Split, Splitter
from domainlock.data.stack import Stack
from domainlock.errors import DataError, listed

UNLABELLED = -1
_NOTED_SHARE = 0.3  # Of near-duplicates. Most data has a few.


@dataclass(frozen=True)
class SplitDomain:
    """A domain, and the rows of it that play each role.

    Rows are in the order of a hash of their pixels, so the first few of a role are a fair sample of it.
    """

    domain: Domain
    authorized: bool
    labels: NDArray[np.int64]  # An index into the run's classes, or UNLABELLED.
    training: Rows
    calibration: Rows
    test: Rows
    groups: Groups  # Of every row. Copies and near-duplicates share one, and count once.
    too_few_scenes: bool = False
    fingerprint: str = ""  # Changes when an image, a label or a role does.

    @property
    def name(self) -> str:
        return self.domain.name

    @property
    def images(self) -> Stack:
        return self.domain.images

    @property
    def labelled(self) -> bool:
        """Whether any test image can be scored."""
        return bool((self.labels[self.test] != UNLABELLED).any())

    def scored(self, rows: Rows) -> Rows:
        """Those with a label or, if none has one, all."""
        return labelled if len(labelled := rows[self.labels[rows] != UNLABELLED]) else rows


@dataclass(frozen=True)
class Dataset:
    classes: list[str]
    domains: list[SplitDomain]  # Authorized ones first.
    notes: list[str]  # What the user should know of their data.
    fingerprint: str  # Of the classes and every domain.

    @classmethod
    def build(cls, sources: Sequence[Domain], others: Sequence[Domain], splitter: Splitter) -> Self:
        classes = _class_names(sources)
        index = {class_key(name): position for position, name in enumerate(classes)}
        domains, notes, whole = [], [], hashlib.sha256(repr(classes).encode())
        for number, domain in enumerate([*sources, *others]):
            authorized, labels = number < len(sources), _labels(domain, index)
            # Ordered by content, so that a run does not depend on how the files are named.
            rows = np.argsort(domain.origins, kind="stable")
            rows = rows[labels[rows] != UNLABELLED] if authorized else rows
            split = splitter.split(domain, rows, labels[rows] if authorized else None)
            whole.update(content := _content(domain, authorized, labels, rows, split.roles))
            fingerprint = hashlib.sha256(repr(classes).encode() + content).hexdigest()
            domains.append(split_domain(domain, authorized, labels, rows, split, fingerprint))
            notes += [*_notes(domains[-1], classes), *_split_notes(domain, rows, split)]
        dataset = cls(classes, domains, notes, whole.hexdigest())
        dataset._require_enough()
        return dataset

    @property
    def sources(self) -> list[SplitDomain]:
        return [split for split in self.domains if split.authorized]

    @property
    def skipped(self) -> list[tuple[str, str, str]]:
        return [(split.name, *file) for split in self.domains for file in split.domain.skipped]

    def _require_enough(self) -> None:
        trained = sum(len(split.training) for split in self.sources)
        calibrating = sum(len(split.calibration) for split in self.sources)
        if trained < 4 or not calibrating:
            names = listed(split.name for split in self.sources)
            raise DataError(f"{names} has too few different images to train on and to calibrate the guard.")
        for split in self.domains:
            if not len(split.test):
                raise DataError(f"{split.name} has too few different images to hold any out for testing.")


def split_domain(
    domain: Domain, authorized: bool, labels: Rows, rows: Rows, split: Split, fingerprint: str = ""
) -> SplitDomain:
    groups = domain.origins.copy()
    groups[rows] = split.groups
    training, calibration, test, _ = (rows[split.roles == role] for role in Role)
    calibration = _first_of_each_group(calibration, groups)
    roles = training, calibration, test
    return SplitDomain(domain, authorized, labels, *roles, groups, split.too_few_scenes, fingerprint)


def skipped_note(domain: Domain) -> str:
    file, reason = domain.skipped[0]
    return f"{domain.name}: {len(domain.skipped):,} file(s) skipped, such as {file}. {reason}"


def _class_names(sources: Sequence[Domain]) -> list[str]:
    spellings: dict[str, str] = {}
    for domain in sources:
        labels = sorted({label for label in domain.labels if label is not None})
        if not labels:
            lists = "".join(f" {file}: {reason}" for file, reason in domain.skipped[:50] if is_list(file))
            raise DataError(
                f"{domain.name} has no class folders. An authorized domain needs a folder of images for each class, "
                f"or a CSV file of paths and labels.{lists[:500]}"
            )
        for label in labels:
            spellings.setdefault(class_key(label), label)
    if len(spellings) < 2:
        raise DataError(f"Only one class was found ({listed(spellings.values())}). A classifier needs two.")
    return [spellings[key] for key in sorted(spellings)]


def _labels(domain: Domain, index: dict[str, int]) -> Rows:
    by_name = {name: index.get(class_key(name), UNLABELLED) for name in set(domain.labels) if name is not None}
    return np.array([UNLABELLED if name is None else by_name[name] for name in domain.labels], np.int64)


def _content(domain: Domain, authorized: bool, labels: Rows, rows: Rows, roles: Rows) -> bytes:
    """Stored runs hold a digest of these bytes, so their order must stay."""
    sides = [roles == role for role in Role] if authorized else [roles != Role.TEST, roles == Role.TEST]
    return b"".join(domain.origins[rows[side]].tobytes() + labels[rows[side]].tobytes() for side in sides)


def _first_of_each_group(rows: Rows, groups: Groups) -> Rows:
    """A few frames of a long video calibrate as well as all of them."""
    most, seen = math.ceil(MOST_CALIBRATING / max(1, len(np.unique(groups[rows])))), Counter[int]()
    kept = []
    for group in groups[rows].tolist():
        seen[group] += 1
        kept.append(seen[group] <= most)
    return rows[np.array(kept, bool)]


def _split_notes(domain: Domain, rows: Rows, split: Split) -> Iterable[str]:
    images, groups = len(np.unique(domain.origins[rows])), len(np.unique(split.groups))
    if groups <= (1 - _NOTED_SHARE) * images:
        yield (
            f"{domain.name}: its {images:,} different images form {groups:,} groups of images that look nearly alike "
            "or are listed together. A group stays on one side of the split, and counts once."
        )
    if split.too_few_scenes:
        yield f"{domain.name}: it shows too few scenes to hold one out, so its test images resemble its others."
    is_test = domain.is_test[rows]
    if not is_test.all() and (strays := int((is_test & (split.roles != Role.TEST)).sum())):
        yield (
            f"{domain.name}: {strays:,} image(s) of its test part are not used for testing, because the same scenes "
            "occur outside it."
        )
    if (unused := int((split.roles == Role.UNUSED).sum())) >= _NOTED_SHARE * len(rows):
        yield f"{domain.name}: {unused:,} image(s) are left out, because they repeat held-out ones."


def _notes(split: SplitDomain, classes: list[str]) -> Iterable[str]:
    domain = split.domain
    if domain.skipped:
        yield skipped_note(domain)
    if domain.lists:
        yield f"{split.name}: the labels come from {listed(domain.lists)}."
    unmatched = [domain.labels[row] for row in np.flatnonzero(split.labels == UNLABELLED)]
    if len(unmatched) == len(split.labels):
        yield (
            f"{split.name}: no folder is named after an authorized class, so its images count as "
            "unlabelled. Its accuracy cannot be measured, only agreement with the baseline."
        )
        return
    if loose := unmatched.count(None):
        fate = "left out" if split.authorized else "not scored"
        yield f"{split.name}: {loose:,} image(s) with no class are {fate}."
    if foreign := sorted({name for name in unmatched if name is not None}):
        yield f"{split.name}: classes that no authorized domain has are not scored: {listed(foreign)}."
    present = set(split.labels[split.training].tolist() if split.authorized else split.labels.tolist())
    if missing := [name for position, name in enumerate(classes) if position not in present]:
        yield f"{split.name}: no {'training ' * split.authorized}images of {listed(missing)}."
