"""Open-set adaptation over every ordered pair of domains, with default settings and the last step's model."""

import statistics
from collections.abc import Callable
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

import domainlock
from benchmarks.common import finished, folders, mean_percent, percent, print_header, print_row
from domainlock.runs.run import Run

DOMAINS = {"office31": ("amazon", "webcam", "dslr"), "pacs": ("photo", "cartoon", "art_painting", "sketch")}
TUNED_ON = {"amazon", "webcam", "photo", "cartoon"}  # As sources.


class Row(NamedTuple):
    split: str
    method: str
    negatives: str = "splice"
    unknowns: bool = True
    backbone: str = "resnet50"
    seeds: int = 3

    def __str__(self) -> str:
        return f"{self.split}, {self.backbone}, {self.negatives}, {self.method}{', no unknowns' * (not self.unknowns)}"


ROWS = [
    Row("office31", "regroup"),
    Row("office31", "inheritune"),
    Row("office31", "regroup", unknowns=False),
    Row("office31", "inheritune", "suppress"),
    Row("office31", "inheritune", "interpolate"),
    Row("office31-first-ten", "regroup"),
    Row("office31-first-ten", "inheritune"),
    Row("pacs", "regroup", seeds=1),
    Row("pacs", "inheritune", seeds=1),
    Row("pacs", "regroup", unknowns=False, seeds=1),
    Row("office31", "regroup", backbone="dinov2-small", seeds=1),
    Row("office31", "inheritune", backbone="dinov2-small", seeds=1),
]


def started(verb: Callable[..., Run], settings: dict[str, Any], out: Path) -> Run:
    return verb(out=out, progress=False, **settings)


def adapted(row: Row, data: Path, out: Path, source: str, target: str, seed: int) -> Run:
    common = {"split": row.split, "seed": seed}
    vendor_settings = {"source": data / f"{source}.zip", "backbone": row.backbone, "negatives": row.negatives}
    vendor = finished(
        out / f"vendor {row.split} {row.backbone} {row.negatives} {source} {seed}",
        partial(started, domainlock.inherit, common | vendor_settings),
    )
    settings = {"vendor": vendor.model_file, "target": data / f"{target}.zip", "method": row.method}
    settings |= common | {"unknown": None if row.unknowns else []}
    client = finished(out / f"{row} {source} {target} {seed}", partial(started, domainlock.adapt, settings))
    for file in client.path.glob("*.safetensors"):  # Or the whole table would take 30 GB.
        file.unlink()
    return client


def main() -> None:
    data, out = folders(__doc__)
    print_header("Set-up", "Seeds", "HOS", "OS", "OS*", "UNK", "Called unknown", "HOS, other sources", "Seconds")
    by_task = []
    for row in ROWS:
        name = row.split.split("-")[0]
        pairs = list(permutations(DOMAINS[name], 2))
        runs = [[adapted(row, data / name, out, *pair, seed) for pair in pairs] for seed in range(row.seeds)]
        scores = [[run.result.after.named() for run in of_seed] for of_seed in runs]
        cells = []
        for measure, first in scores[0][0].items():
            means = [statistics.fmean(score[measure] or 0 for score in of_seed) for of_seed in scores]
            spread = percent if row.seeds > 1 and measure in ("HOS", "OS") else mean_percent
            cells.append("" if first is None else spread(means))
        untuned = [
            s["HOS"]
            for of_seed in scores
            for (source, _), s in zip(pairs, of_seed, strict=True)
            if source not in TUNED_ON
        ]
        seconds = statistics.median(run.status.seconds_spent for of_seed in runs for run in of_seed)
        print_row([row, row.seeds, *cells, mean_percent(untuned) if row.unknowns else "", f"{seconds:.1f}"])
        if row.split == "office31" and row.seeds > 1:
            measure = "OS" if row.method == "inheritune" else "HOS" if row.unknowns else "Called unknown"
            tasks = [mean_percent(score[measure] for score in task) for task in zip(*scores, strict=True)]
            by_task.append([str(row), measure, *tasks])
    print_header("Set-up", "Measure", *(f"{a[0]}→{b[0]}".upper() for a, b in permutations(DOMAINS["office31"], 2)))
    for cells in by_task:
        print_row(cells)


if __name__ == "__main__":
    main()
