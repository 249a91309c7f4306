"""What a user should know of their images before training on them."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from domainlock.data.dataset import Dataset
from domainlock.data.domain import Domain
from domainlock.data.layout import class_key
from domainlock.data.refusal_rate import rate_warning, supported_rate
from domainlock.data.splits import Splitter
from domainlock.data.thumbnails import data_url
from domainlock.errors import DataError
from domainlock.tabular import TableRows, Tabular

NO_CLASS = "(no class)"
_FEWEST_TO_SPLIT = 5  # Different images, for a class to be trained, calibrated and tested on.
_MOST_PICTURED = 40  # Classes.


class Copy(NamedTuple):
    domain: str
    file: str
    label: str | None


class Mismatch(NamedTuple):
    """A class that an authorized domain lacks."""

    domain: str
    label: str
    guess: str | None  # The authorized class that it may be another name for.


@dataclass(frozen=True)
class DataCheck(Tabular):
    classes: list[str]  # Those of the authorized domains.
    counts: dict[str, dict[str, int]]  # Images by class, and then by domain.
    pictures: dict[str, dict[str, str]]  # Likewise, one image as a data URL.
    skipped: list[tuple[str, str, str]]  # (domain, file, reason)
    duplicates: list[list[Copy]]  # Groups of files with the same pixels.
    small_classes: list[str]
    mismatches: list[Mismatch]
    notes: list[str]
    problem: str | None  # Why a run could not start.
    refusal_rate: float  # The one that a run would have.
    rate_warning: str | None

    @classmethod
    def of(cls, sources: Sequence[Domain], others: Sequence[Domain], splitter: Splitter, wanted_rate: float) -> Self:
        domains = [*sources, *others]
        names: dict[str, str] = {}
        for name in (label for domain in domains for label in sorted(set(filter(None, domain.labels)))):
            names.setdefault(class_key(name), name)
        rows: dict[str, dict[str, list[int]]] = {names[key]: defaultdict(list) for key in sorted(names)}
        for domain in domains:
            for row, label in enumerate(domain.labels):
                name = names[class_key(label)] if label else NO_CLASS
                rows.setdefault(name, defaultdict(list))[domain.name].append(row)
        classes = [name for name in rows if name != NO_CLASS and any(source.name in rows[name] for source in sources)]
        try:
            dataset = Dataset.build(sources, others, splitter)
            calibrating = len(np.unique(np.concatenate([split.groups[split.calibration] for split in dataset.sources])))
            notes, problem, rate = dataset.notes, None, supported_rate(wanted_rate, calibrating)
            warning = rate_warning(wanted_rate, calibrating, any(split.too_few_scenes for split in dataset.sources))
        except DataError as error:
            notes, problem, rate, warning = [], str(error), wanted_rate, None

        def different_images(name: str) -> int:
            return len({origin for d in sources for origin in d.origins[rows[name].get(d.name, [])].tolist()})

        counts = {name: {d.name: len(found.get(d.name, [])) for d in domains} for name, found in rows.items()}
        pictures = {
            name: {d.name: data_url(d.images[found[d.name][0]], 48) for d in domains if d.name in found}
            for name, found in list(rows.items())[:_MOST_PICTURED]
        }
        skipped = [(domain.name, *file) for domain in domains for file in domain.skipped]
        small = [name for name in classes if different_images(name) < _FEWEST_TO_SPLIT]
        flaws = skipped, _duplicates(domains), small, list(_mismatches(rows, domains, sources[0].name))
        return cls(classes, counts, pictures, *flaws, notes, problem, rate, warning)

    def rows(self) -> TableRows:
        heading = (
            "(Class)" if any("Class" in counts for counts in self.counts.values()) else "Class"
        )  # A domain's name.
        return [{heading: name} | counts for name, counts in self.counts.items()]

    def remarks(self) -> list[str]:
        return [sentence for sentence in (*self.findings(), self.rate_warning, self.problem) if sentence]

    def findings(self) -> list[str]:
        """In sentences."""
        groups = self.duplicates
        across = sum(len({copy.domain for copy in group}) > 1 for group in groups)
        disputed = sum(len({class_key(copy.label) for copy in group if copy.label}) > 1 for group in groups)
        sentences = {
            f"{len(groups) - across:,} image(s) occur more than once within a domain.": len(groups) - across,
            f"{across:,} image(s) occur in more than one domain. No split parts copies.": across,
            f"{disputed:,} image(s) occur under more than one class.": disputed,
            f"Classes with fewer than {_FEWEST_TO_SPLIT} different images may go untested or uncalibrated: "
            f"{', '.join(self.small_classes[:20])}.": len(self.small_classes),
        }
        return [*self.notes, *(sentence for sentence, count in sentences.items() if count)]


def _duplicates(domains: Sequence[Domain]) -> list[list[Copy]]:
    counts = Counter(origin for domain in domains for origin in domain.origins.tolist())
    groups = defaultdict(list)
    for domain in domains:
        for origin, file, label in zip(domain.origins.tolist(), domain.files, domain.labels, strict=True):
            if counts[origin] > 1:
                groups[origin].append(Copy(domain.name, file, label))
    return list(groups.values())


def _mismatches(rows: dict[str, dict[str, list[int]]], domains: Sequence[Domain], first: str) -> Iterator[Mismatch]:
    """Each domain's classes are compared with those of the first authorized one."""
    named = {name: found for name, found in rows.items() if name != NO_CLASS}
    for domain in domains:
        lacking = {
            class_key(name): name for name, found in named.items() if first in found and domain.name not in found
        }
        for name in (name for name, found in named.items() if domain.name in found and first not in found):
            close = difflib.get_close_matches(class_key(name), list(lacking)[:1000], n=1)
            yield Mismatch(domain.name, name, lacking[close[0]] if close else None)
