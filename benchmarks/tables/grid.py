"""Which runs the tables need. The most telling come first, so that a pass cut short is still of use."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from domainlock.pipelines.lock.config import LockConfig

SEEDS = range(3)
TARGETED = ("seal-targeted", "tdso", "ntl", "cuti")
RIVALS = ("tdso", "ntl", "gntl", "cuti")  # They run on a set's `pairs` alone.


class DataSet(NamedTuple):
    title: str
    domains: tuple[str, ...]  # Each is DATA/<set>/<domain>.zip.
    development: tuple[str, ...]  # The sources that defaults may be tuned on.
    pairs: tuple[tuple[str, str], ...]  # For `seal-targeted` and its rivals.
    three_against_one: bool = False


SETS = {
    "digits": DataSet(
        "Digits",
        ("mnist", "usps", "svhn", "syn_d", "mnist_m"),
        ("mnist", "usps", "mnist_m"),
        (("mnist", "usps"), ("mnist_m", "svhn")),
    ),
    "office31": DataSet(
        "Office-31", ("amazon", "webcam", "dslr"), ("amazon", "webcam"), (("amazon", "webcam"), ("webcam", "dslr"))
    ),
    "pacs": DataSet(
        "PACS",
        ("art_painting", "cartoon", "photo", "sketch"),
        ("photo", "cartoon", "art_painting"),
        (("photo", "art_painting"), ("cartoon", "sketch")),
        three_against_one=True,
    ),
    "cifar_stl": DataSet("CIFAR-10 and STL-10", ("cifar10", "stl10"), (), (("cifar10", "stl10"),)),
    "aerial": DataSet("Aerial", ("rsscn7", "resisc45"), (), (("rsscn7", "resisc45"),)),
    "signs": DataSet("Signs", ("germany", "belgium"), (), (("germany", "belgium"),)),
    "vlcs": DataSet(
        "VLCS",
        ("caltech101", "labelme", "voc2007", "sun09"),
        (),
        (("caltech101", "labelme"), ("voc2007", "sun09")),
        three_against_one=True,
    ),
    "visda": DataSet("VisDA-2017", ("real", "synthetic"), (), (("real", "synthetic"), ("synthetic", "real"))),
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

    @property
    def key(self) -> str:
        return " ".join([self.method, "+".join(self.sources), *(f"vs {name}" for name in self.seen), f"#{self.seed}"])

    def config(self, data: Path) -> LockConfig:
        """Every default, except that CUTI cannot use a frozen backbone."""
        network: dict[str, Any] = _SMALL_RESNET if self.method == "cuti" and self.data_set != "digits" else {}
        files = present(data, self.data_set)
        domains = {
            "source": [files[name] for name in self.sources],
            "unauthorized": [files[name] for name in self.seen],
            "evaluate_on": [file for name, file in files.items() if name not in self.sources + self.seen],
        }
        general = {"method": self.method, "seed": self.seed, "share_baseline": True}
        return LockConfig.from_settings(general | domains | network).located()


def present(data: Path, data_set: str) -> dict[str, Path]:
    files = {name: data / data_set / f"{name}.zip" for name in SETS[data_set].domains}
    return {name: file for name, file in files.items() if file.exists()}


def pair_cells(data_set: str, method: str, sources: tuple[str, ...], target: str) -> list[Cell]:
    """The runs behind one figure."""
    seen, seeds = (target,) if method in TARGETED else (), SEEDS if method == "seal" else [0]
    return [Cell(data_set, method, sources, seen, seed) for seed in seeds]


def all_cells(data: Path) -> list[Cell]:
    tasks: list[list[Cell]] = []
    for name, data_set in SETS.items():
        domains = list(present(data, name))
        for domain in domains if len(domains) > 1 else []:
            tasks += [pair_cells(name, method, (domain,), "") for method in ("seal", "dso")]
            if data_set.three_against_one and len(others := tuple(one for one in domains if one != domain)) == 3:
                tasks += [pair_cells(name, method, others, domain) for method in ("seal", "seal-targeted")]
        for source, target in (pair for pair in data_set.pairs if set(pair) <= set(domains)):
            tasks += [pair_cells(name, method, (source,), target) for method in ("seal-targeted", *RIVALS)]
    cells = [cell for task in tasks for cell in task]
    return sorted(cells, key=lambda cell: (len(cell.sources), cell.method in RIVALS, cell.seed))
