"""Which images train, which calibrate the guard, and which are held out for testing."""

import hashlib
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from domainlock.data.domain import Domain
from domainlock.data.near_duplicates import NearDuplicates, components
from domainlock.storage import atomic_file

Rows = NDArray[np.int64]
Groups = NDArray[np.uint64]

TEST_SHARE = 0.20
CALIBRATION_SHARE = 0.15
MOST_CALIBRATING = 4000  # Of one domain. More would cost time and memory, and change nothing.


class Role(IntEnum):
    TRAINING = 0
    CALIBRATION = 1
    TEST = 2
    UNUSED = 3  # It would let two of the others see each other.


class Split(NamedTuple):
    """Of one domain's images, in the order of their origins."""

    groups: Groups  # Copies and near-duplicates share one.
    roles: Rows
    too_few_scenes: bool = False  # Its near-duplicates had to be parted, to hold anything out.


@dataclass
class _Part:
    """The rows of a domain that are to be split, in the order of their origins."""

    domain: Domain
    rows: Rows
    labels: Rows | None  # An unauthorized domain is split blind.

    def __post_init__(self) -> None:
        self.origins = self.domain.origins[self.rows]
        self.different, self.firsts, self.copy_of = np.unique(self.origins, return_index=True, return_inverse=True)

    @cached_property
    def key(self) -> str:
        """Changes with anything that the split goes by."""
        labels = b"" if self.labels is None else self.labels.tobytes()
        return hashlib.sha256(self.origins.tobytes() + labels + self.domain.is_test[self.rows].tobytes()).hexdigest()

    @cached_property
    def near_duplicates(self) -> NearDuplicates:
        """Among the different images."""
        labels = None if self.labels is None else self.labels[self.firsts]
        return NearDuplicates.find(self.domain.images.select(self.rows[self.firsts]), labels)

    def groups(self, by_name: bool, by_pixels: bool) -> Groups:
        """Each is known by its lowest origin. Between images whose groups are named, pixels count for nothing."""
        links, first_named = [np.empty((2, 0), np.int64)], dict[str, int]()
        named = np.zeros(len(self.different), bool)
        for row, image in zip(self.rows.tolist(), self.copy_of.tolist(), strict=True) if by_name else ():
            if name := self.domain.groups.get(row):
                named[image] = True
                links.append(np.array([[image], [first_named.setdefault(name, image)]]))
        if by_pixels and not (self.domain.built_in or named.all()):
            found = self.near_duplicates.links
            links.append(found[:, ~named[found].all(0)])
        numbers = components(len(self.different), np.hstack(links))
        return self.different[np.unique(numbers, return_index=True)[1]][numbers][self.copy_of]


@dataclass
class Splitter:
    """Splits domains one after another. A group never has two roles, and no domain changes an earlier one's split.

    The result depends on pixels and the seed, not on file names or their order.
    """

    seed: int
    by_group: bool = True  # Otherwise only identical images stay together.
    splits: dict[str, Split] = field(default_factory=dict)  # Those that a run stored, and those made since.
    _done: list[tuple[_Part, Split]] = field(default_factory=list)

    def split(self, domain: Domain, rows: Rows, labels: Rows | None) -> Split:
        part = _Part(domain, rows, labels)
        # A domain's copy in a second role is not the same case, so the place in line is part of the key.
        key = f"{part.key}-{sum(earlier.key == part.key for earlier, _ in self._done)}"
        if key not in self.splits:
            split = self._split(part, groups := part.groups(self.by_group, self.by_group))
            needed = {Role.TRAINING, Role.TEST} | (set() if labels is None else {Role.CALIBRATION})
            if needed - set(split.roles.tolist()) and (groups != (plain := part.groups(self.by_group, False))).any():
                split = self._split(part, plain)._replace(too_few_scenes=True)
            self.splits[key] = split
        self._done.append((part, self.splits[key]))
        return self.splits[key]

    def _split(self, part: _Part, groups: Groups) -> Split:
        groups, settled = self._joined_to_earlier(part, groups)
        is_test = part.domain.is_test[part.rows]
        if self.by_group and not is_test.all() and np.isin(groups[~is_test], groups[is_test]).mean() > 0.5:
            is_test = np.zeros_like(is_test)  # The given parts hold the same scenes, so neither is held out.
        strata = np.zeros(len(groups), np.int64) if part.labels is None else part.labels
        is_new = ~np.isin(groups, np.array([*settled], np.uint64))
        near_duplicates = len(part.different) - len(np.unique(groups))
        roles = assign_roles(groups, strata, is_test, self.seed, settled, near_duplicates)
        if is_test.any() and not is_test.all():  # The given test part stays as it is.
            roles[is_new & (roles == Role.TEST) & ~np.isin(part.origins, part.origins[is_test])] = Role.UNUSED
        if part.labels is None:
            calibrates = roles == Role.CALIBRATION
            roles[calibrates] = np.where(is_new[calibrates], Role.TRAINING, Role.UNUSED)
        return Split(groups, roles)

    def _joined_to_earlier(self, part: _Part, groups: Groups) -> tuple[Groups, dict[int, Role]]:
        """A group with kin in an earlier domain joins them, and takes their role. With kin in two, it has none."""
        own, kin = groups[part.firsts], defaultdict(set)
        for earlier, split in self._done:
            links = np.stack(np.intersect1d(part.different, earlier.different, return_indices=True)[1:])
            if self.by_group and not (part.domain.built_in and earlier.domain.built_in):
                links = np.hstack([links, part.near_duplicates.links_to(earlier.near_duplicates)])
            there = earlier.firsts[links[1]]
            columns = own[links[0]].tolist(), split.groups[there].tolist(), split.roles[there].tolist()
            for group, other, role in zip(*columns, strict=True):
                kin[group].add((other, Role(role)))
        roles = {group: {role for _, role in found} for group, found in kin.items()}
        joins = {group: min(kin[group]) for group in kin if len(roles[group]) == 1 and Role.UNUSED not in roles[group]}
        # A group that is left out may bear the number of an earlier one, so it gets another.
        joins |= {group: (group ^ 1, Role.UNUSED) for group in kin.keys() - joins.keys()}
        joined = [joins[group][0] if group in joins else group for group in groups.tolist()]
        return np.array(joined, np.uint64), dict(joins.values())


def assign_roles(
    groups: Groups, strata: Rows, is_test: NDArray[np.bool_], seed: int, settled: dict[int, Role], near_duplicates: int
) -> Rows:
    """A role for each image, with groups in proportion within each stratum. The roles in `settled` stand."""
    settled, has_test_part = dict(settled), is_test.any() and not is_test.all()
    if has_test_part:
        for group in groups[is_test].tolist():
            settled.setdefault(group, Role.TEST)
    test_share = 0.0 if has_test_part else TEST_SHARE
    calibration_share = CALIBRATION_SHARE / (1 - TEST_SHARE) * (1 - test_share)
    candidates = max(1, ((~is_test).sum() if has_test_part else len(groups)) - near_duplicates)
    calibration_share = min(calibration_share, MOST_CALIBRATING / candidates)

    random = np.random.default_rng(seed)
    # Rounding is carried from stratum to stratum, so that many small classes still add up to the shares.
    owed = np.full(2, 0.5)
    order = np.argsort(strata, kind="stable")
    for stratum in np.split(groups[order], np.unique(strata[order], return_index=True)[1][1:]):
        members = random.permutation(np.unique(stratum)).tolist()
        free = [group for group in members if group not in settled]
        if not free:
            continue
        owed += len(free) * np.array([test_share, calibration_share])
        spare = len(free) - 1  # Every class keeps a group to train on.
        tests = min(int(owed[0]), spare)
        calibrations = min(int(owed[1]), spare - tests)
        owed = (owed - (tests, calibrations)) % 1
        roles = [Role.TEST] * tests + [Role.CALIBRATION] * calibrations
        settled.update(zip(free, roles + [Role.TRAINING] * (len(free) - len(roles)), strict=True))
    return np.array([settled[group] for group in groups.tolist()], np.int64)


def save_splits(path: Path, splits: Mapping[str, Split]) -> None:
    """A run keeps its own, since another machine or release may find other near-duplicates."""
    arrays = {f"{key}.{name}": value for key, split in splits.items() for name, value in split._asdict().items()}
    with atomic_file(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def load_splits(path: Path) -> dict[str, Split]:
    """None if the file is missing or damaged. They are then made again, and the run's fingerprint checks them."""
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(path) as file:
        return {
            key: Split(file[f"{key}.groups"], file[f"{key}.roles"], bool(file[f"{key}.too_few_scenes"]))
            for key in {name.partition(".")[0] for name in file}
        }
    return {}
