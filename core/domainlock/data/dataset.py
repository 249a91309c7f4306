"""The domains of one run, with classes matched by name and images split by role."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from domainlock.data.domain import Domain
from domainlock.data.layout import class_key
from domainlock.data.lists import is_list
from domainlock.data.splits import Role, assign_roles
from domainlock.data.stack import Stack
from domainlock.errors import DataError

UNLABELLED = -1
Rows = NDArray[np.int64]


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

    @property
    def name(self) -> str:
        return self.domain.name

    @property
    def images(self) -> Stack:
        return self.domain.images


@dataclass(frozen=True)
class Dataset:
    classes: list[str]
    domains: list[SplitDomain]  # Authorized ones first.
    notes: list[str]  # What the user should know of their data.

    @classmethod
    def build(cls, sources: Sequence[Domain], others: Sequence[Domain], seed: int) -> Self:
        classes = _class_names(sources)
        index = {class_key(name): position for position, name in enumerate(classes)}
        settled: dict[int, Role] = {}
        domains = [_split(domain, True, index, seed, settled) for domain in sources]
        domains += [_split(domain, False, index, seed, settled) for domain in others]
        dataset = cls(classes, domains, [note for split in domains for note in _notes(split, classes)])
        dataset._require_enough()
        return dataset

    @property
    def sources(self) -> list[SplitDomain]:
        return [split for split in self.domains if split.authorized]

    def fingerprint(self, sources_only: bool = False) -> str:
        """Changes when an image, a label or a role does."""
        digest = hashlib.sha256(repr(self.classes).encode())
        for split in self.sources if sources_only else self.domains:
            for rows in (split.training, split.calibration, split.test):
                digest.update(split.domain.origins[rows].tobytes() + split.labels[rows].tobytes())
        return digest.hexdigest()

    def _require_enough(self) -> None:
        trained = sum(len(split.training) for split in self.sources)
        calibrating = sum(len(split.calibration) for split in self.sources)
        if trained < 4 or not calibrating:
            names = _listed(split.name for split in self.sources)
            raise DataError(f"{names} has too few different images to train on and to calibrate the guard.")
        for split in self.domains:
            if not len(split.test):
                raise DataError(f"{split.name} has too few different images to hold any out for testing.")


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
        raise DataError(f"Only one class was found ({_listed(spellings.values())}). A classifier needs two.")
    return [spellings[key] for key in sorted(spellings)]


def _split(domain: Domain, authorized: bool, index: dict[str, int], seed: int, settled: dict[int, Role]) -> SplitDomain:
    by_name = {name: index.get(class_key(name), UNLABELLED) for name in set(domain.labels) if name is not None}
    labels = np.array([UNLABELLED if name is None else by_name[name] for name in domain.labels], np.int64)
    # Ordered by content, so that a run does not depend on how the files are named.
    rows = np.argsort(domain.origins, kind="stable")
    if authorized:
        rows = rows[labels[rows] != UNLABELLED]
    # An unauthorized domain is split blind: its labels serve only for scoring.
    strata = labels[rows] if authorized else np.zeros(len(rows), np.int64)
    roles = assign_roles(domain.origins[rows], strata, domain.is_test[rows], seed, settled)
    training, calibration, test = (rows[roles == role] for role in Role)
    if not authorized:
        training, calibration = rows[roles != Role.TEST], calibration[:0]
    return SplitDomain(domain, authorized, labels, training, calibration, test)


def _notes(split: SplitDomain, classes: list[str]) -> Iterable[str]:
    domain = split.domain
    if domain.skipped:
        yield skipped_note(domain)
    if domain.lists:
        yield f"{split.name}: the labels come from {_listed(domain.lists)}."
    unmatched = [domain.labels[row] for row in np.flatnonzero(split.labels == UNLABELLED)]
    if len(unmatched) == len(split.labels):
        yield (
            f"{split.name}: no folder is named after an authorized class, so its images count as "
            "unlabelled, and are scored by how often the network still gives the baseline's answer."
        )
        return
    if loose := unmatched.count(None):
        fate = "left out" if split.authorized else "not scored"
        yield f"{split.name}: {loose:,} image(s) with no class are {fate}."
    if foreign := sorted({name for name in unmatched if name is not None}):
        yield f"{split.name}: classes that no authorized domain has are not scored: {_listed(foreign)}."
    present = set(split.labels[split.training].tolist() if split.authorized else split.labels.tolist())
    if missing := [name for position, name in enumerate(classes) if position not in present]:
        yield f"{split.name}: no {'training ' * split.authorized}images of {_listed(missing)}."


def _listed(names: Iterable[str], most: int = 6) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
