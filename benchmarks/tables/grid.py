"""Which runs the tables need. The most telling come first, so that a pass cut short is still of use."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from domainlock.pipelines.lock.config import LockConfig

SEEDS = range(3)
ABLATIONS: dict[str, dict[str, Any]] = {"No restyled images": {"restyled": 0}, "No spliced features": {"spliced": 0}}
PAPER_METHODS = ("dso", "gntl", "tdso", "ntl", "cuti")
SOURCE_ONLY = ("supervised", "seal", "dso", "gntl")

AS_PRINTED: dict[str, Any] = {"pseudo_labels": "current", "strength": 1}  # TDSO's Algorithm 2, after the warm-up.


class DataSet(NamedTuple):
    title: str
    domains: tuple[str, ...]  # Each is DATA/<set>/<domain>.zip.
    development: tuple[str, ...]  # The sources that defaults may be tuned on.
    pairs: tuple[tuple[str, str], ...]  # For the papers' methods.
    three_against_one: bool = False


SETS = {
    "digits": DataSet(
        "Digits",
        ("mnist", "usps", "svhn", "syn_d", "mnist_m"),
        ("mnist", "mnist_m"),
        (("mnist", "usps"), ("mnist_m", "svhn")),
    ),
    "office31": DataSet(
        "Office-31", ("amazon", "webcam", "dslr"), ("amazon", "webcam"), (("amazon", "webcam"), ("webcam", "dslr"))
    ),
    "pacs": DataSet(
        "PACS",
        ("art_painting", "cartoon", "photo", "sketch"),
        ("photo", "cartoon"),
        (("photo", "art_painting"), ("cartoon", "sketch")),
        three_against_one=True,
    ),
    "cifar_stl": DataSet(
        "CIFAR-10 and STL-10", ("cifar10", "stl10"), ("cifar10",), (("cifar10", "stl10"), ("stl10", "cifar10"))
    ),
    "vlcs": DataSet(
        "VLCS",
        ("caltech101", "labelme", "voc2007", "sun09"),
        (),
        (("caltech101", "labelme"), ("voc2007", "sun09")),
        three_against_one=True,
    ),
    "visda": DataSet("VisDA-2017", ("real", "synthetic"), (), (("real", "synthetic"), ("synthetic", "real"))),
}

_READINGS: dict[str, dict[str, Any]] = {
    "Algorithm 1": {"projected_loss": "true-label", "divide_by_batch": True},
    "Equation 1": {"projected_loss": "wrong-label", "divide_by_batch": False},
}
_SMALL_RESNET = {"backbone": "resnet18.tv_in1k", "frozen": False, "image_size": 64, "steps": 300, "learning_rate": 3e-4}


@dataclass(frozen=True)
class Cell:
    """One run. It is tested on every domain of its set that is present."""

    data_set: str
    method: str
    sources: tuple[str, ...]
    seen: tuple[str, ...] = ()
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> str:
        own = [json.dumps(self.settings, sort_keys=True)] if self.settings else []
        return " ".join(
            [self.method, "+".join(self.sources), *(f"vs {name}" for name in self.seen), *own, f"#{self.seed}"]
        )

    def config(self, data: Path) -> LockConfig:
        network: dict[str, Any] = {}
        if self.method == "cuti" and self.data_set != "digits":
            network = _SMALL_RESNET  # It cannot use a frozen backbone.
        elif self.data_set == "cifar_stl":
            network = {"backbone": "resnet50", "frozen": True}  # Photographs, though small.
        files = present(data, self.data_set)
        domains = {
            "source": [files[name] for name in self.sources],
            "unauthorized": [files[name] for name in self.seen],
            "evaluate_on": [file for name, file in files.items() if name not in self.sources + self.seen],
        }
        general = {"method": self.method, "seed": self.seed, "share_baseline": True}
        general |= {
            "split_by_group": False,
            "balance_classes": False,
        }  # As in the papers, which the tables stand beside.
        return LockConfig.from_settings(general | domains | network | self.settings).located()


def present(data: Path, data_set: str) -> dict[str, Path]:
    files = {name: data / data_set / f"{name}.zip" for name in SETS[data_set].domains}
    return {name: file for name, file in files.items() if file.exists()}


def seal_cells(data_set: str, sources: tuple[str, ...]) -> list[Cell]:
    return [Cell(data_set, "seal", sources, seed=seed) for seed in SEEDS]


def pair_cells(data_set: str, method: str, sources: tuple[str, ...], target: str) -> list[Cell]:
    """The runs behind one figure."""
    if method == "seal":
        return seal_cells(data_set, sources)
    seeds = SEEDS if (method, data_set) == ("seal-targeted", "digits") else [0]
    return [Cell(data_set, method, sources, () if method in SOURCE_ONLY else (target,), seed) for seed in seeds]


def dso_trial() -> Iterator[tuple[str, Cell]]:
    """Each variant's name and run. Label smoothing is off, as in the paper, except in the control."""
    tasks: list[tuple[str, str, dict[str, Any], tuple[float, ...]]] = [
        ("digits", "mnist", {}, (0.1, 1, 10)),
        ("digits", "mnist", {"steps": 6000}, (10,)),
        ("office31", "webcam", {}, (0.1, 1, 10)),
        ("office31", "webcam", _SMALL_RESNET, (10,)),
    ]
    for data_set, source, network, radii in tasks:
        for name, reading in _READINGS.items():
            for radius in radii:
                settings = network | reading | {"radius": radius, "label_smoothing": 0}
                yield f"{name}, ρ = {radius:g}", Cell(data_set, "dso", (source,), settings=settings)
        if len(radii) > 1:
            control = network | {"label_smoothing": 0.5}
            yield "No lock, label smoothing 0.5", Cell(data_set, "supervised", (source,), settings=control)


def all_cells(data: Path) -> list[Cell]:
    seals, targeted, papers, extras, three = [], [], [], [], []
    for name, data_set in SETS.items():
        domains = list(present(data, name))
        for domain in domains if len(domains) > 1 else []:
            others = tuple(other for other in domains if other != domain)
            seals += seal_cells(name, (domain,))
            targeted += [cell for other in others for cell in pair_cells(name, "seal-targeted", (domain,), other)]
            if domain in data_set.development:
                extras += [Cell(name, "seal", (domain,), settings=settings) for settings in ABLATIONS.values()]
            if data_set.three_against_one and len(others) == 3:
                three += seal_cells(name, others) + pair_cells(name, "seal-targeted", others, domain)
        for source, target in data_set.pairs:
            if {source, target} <= set(domains):
                papers += [cell for method in PAPER_METHODS for cell in pair_cells(name, method, (source,), target)]
                extras.append(Cell(name, "tdso", (source,), (target,), settings=AS_PRINTED))
    trial = [cell for _, cell in dso_trial() if cell.sources[0] in present(data, cell.data_set)]
    ordered = [*seals, *targeted, *trial, *papers, *extras, *three]
    return sorted(ordered, key=lambda cell: cell.seed > 0)
