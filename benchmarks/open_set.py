"""Open-set adaptation with default settings, over every ordered pair of domains. It resumes from OUT."""

import json
import random
import tempfile
from collections.abc import Iterator
from functools import lru_cache
from itertools import permutations
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple
from unittest.mock import patch
from zipfile import ZipFile

from benchmarks.common import folders, print_header, print_row
from domainlock.evaluation.open_set import OpenSetResult
from domainlock.pipelines.finishing import Finishing
from domainlock.pipelines.open_set.adapt import run_adapt
from domainlock.pipelines.open_set.config import AdaptConfig, InheritConfig
from domainlock.pipelines.open_set.inherit import run_inherit
from domainlock.runs.tuning import tune_process

# How many classes each seed draws as known, and as unknown.
DRAWN = {"office31": (10, 11), "pacs": (4, 3), "aerial": (3, 2), "cifar_stl": (5, 4), "signs": (8, 7), "digits": (6, 4)}
_FEW_IMAGES, _ABSENT_SHARE = 100, 0.4


class Row(NamedTuple):
    data_set: str
    target: str = "as drawn"
    seeds: int = 1
    method: str = "regroup"
    split: str | None = None

    def vendor(self) -> dict[str, Any]:
        return {"split": self.split} if self.split else {"known_count": DRAWN[self.data_set][0]}

    def client(self) -> dict[str, Any]:
        counts = {"no unknowns": 0, "one unknown class": 1, "every other class": None}
        unknown = counts.get(self.target, DRAWN[self.data_set][1])
        return {"method": self.method} | ({"split": self.split} if self.split else {"unknown_count": unknown})


ROWS = [
    *(Row(name, seeds=5) for name in DRAWN),
    Row("office31", "the usual split", 3, split="office31"),
    *(Row(name, "no unknowns", 5 if name in ("office31", "pacs") else 1) for name in DRAWN),
    *(
        Row(name, target)
        for name in ("office31", "pacs")
        for target in ("one unknown class", "known classes missing", "100 images")
    ),
    Row("office31", "every other class"),
    Row("office31", "the usual split", 1, "inheritune", "office31"),
    Row("pacs", method="inheritune"),
]


class Task(NamedTuple):
    row: Row
    source: Path
    target: Path
    seed: int

    @property
    def key(self) -> str:
        return f"{self.row.method}, {self.source.stem} to {self.target.stem}, {self.row.target}, {self.seed}"


def tasks_of(row: Row, data: Path) -> Iterator[Task]:
    for source, target in permutations(sorted((data / row.data_set).glob("*.zip")), 2):
        yield from (Task(row, source, target, seed) for seed in range(row.seeds))


@lru_cache(maxsize=1)
def vendor_of(source: Path, seed: int, settings: str, folder: Path) -> tuple[Path, list[str]]:
    """Only the latest is kept."""
    model, _ = run_inherit(InheritConfig.from_settings(json.loads(settings) | {"source": source, "seed": seed}))
    model.save(file := folder / "vendor.safetensors")
    return file, model.classes


def cut_down(task: Task, known: list[str], file: Path) -> Path:
    """The target as the row describes it."""
    if task.row.target not in ("known classes missing", "100 images"):
        return task.target
    with ZipFile(task.target) as whole, ZipFile(file, "w") as part:
        classes = {name: Path(name).parent.name for name in whole.namelist() if not name.endswith("/")}
        others, draw = sorted(set(classes.values()) - set(known)), random.Random(task.seed)
        kept = known[int(_ABSENT_SHARE * len(known)) * (task.row.target != "100 images") :]
        kept += draw.sample(others, DRAWN[task.row.data_set][1])
        names = [name for name in classes if classes[name] in kept]
        for name in draw.sample(names, _FEW_IMAGES) if task.row.target == "100 images" else names:
            part.writestr(name, whole.read(name))
    return file


def measure(task: Task, folder: Path) -> OpenSetResult:
    vendor, known = vendor_of(task.source, task.seed, json.dumps(task.row.vendor()), folder)
    target = cut_down(task, known, folder / f"{task.key}.zip")
    settings = task.row.client() | ({} if target == task.target else {"unknown_count": None})
    return run_adapt(AdaptConfig.from_settings(settings | {"vendor": vendor, "target": target, "seed": task.seed}))[1]


def report(row: Row, results: list[OpenSetResult]) -> None:
    after, called = [100 * (one.after.hos or 0) for one in results], [100 * one.after.called_unknown for one in results]
    before = [100 * (one.before.hos or 0) for one in results if one.before]
    gains = [ours - vendors for ours, vendors in zip(after, before, strict=True)]
    scores = [f"{fmean(before):.1f}", f"{fmean(after):.1f}", f"{min(after):.0f}", f"{min(gains):+.0f}"]
    cells = [""] * len(scores) if row.target == "no unknowns" else scores
    doubted = sum(bool(one.doubts) for one in results)
    print_row([row.data_set, row.target, f"`{row.method}`", len(results), *cells, f"{fmean(called):.1f}", doubted])


def main() -> None:
    data, out = folders(__doc__)
    out.mkdir(parents=True, exist_ok=True)
    tune_process()
    tasks = {row: list(tasks_of(row, data)) for row in ROWS}
    # Reasons take longer than all the rest, and change no answer.
    with tempfile.TemporaryDirectory() as folder, patch.object(Finishing, "_reasons", return_value=None):
        every = [task for some in tasks.values() for task in some]
        for task in sorted(every, key=lambda task: (task.seed, task.source, task.row.split or "")):
            if not (file := out / f"{task.key}.json").exists():
                measure(task, Path(folder)).save(file)
    headings = "Vendor's HOS", "HOS", "Least", "Least gain", "Called unknown", "In doubt"
    print_header("Set", "Target", "Method", "Tasks", *headings)
    for row, some in tasks.items():
        if some:
            report(row, [OpenSetResult.model_validate_json((out / f"{task.key}.json").read_bytes()) for task in some])


if __name__ == "__main__":
    main()
