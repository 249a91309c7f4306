"""`seal` with every default, beside its cells in the locking tables, which are split by image."""

from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.common import finished, folders, mean_percent, percent, print_header, print_row
from benchmarks.tables import store
from benchmarks.tables.grid import SEEDS, SETS, Cell, present
from domainlock.evaluation.measures import DomainScore
from domainlock.runs.catalogue import start_run
from domainlock.runs.run import Run

DATA_SETS = ("digits", "office31", "pacs")


def train(cell: Cell, data: Path, out: Path) -> Run:
    (
        run := start_run(cell.config(data).model_copy(update={"split_by_group": True, "balance_classes": True}), out)
    ).wait()
    return run


def scores_of(cell: Cell, data: Path, out: Path) -> list[DomainScore]:
    return list(finished(out / f"{cell.sources[0]}-{cell.seed}", partial(train, cell, data)).result.domains)


def means(seeds: list[list[list[DomainScore]]], column: str, authorized: bool) -> list[float]:
    """For each seed, over its runs' domains."""
    return [
        fmean(getattr(score, column) for run in runs for score in run if score.authorized == authorized)
        for runs in seeds
    ]


def main() -> None:
    data, out = folders(__doc__)
    print_header("Set", "Split", "Authorized, with guard", "Left, network alone", "Left, with guard")
    stored = store.load()
    for name in DATA_SETS:
        cells = [[Cell(name, "seal", (source,), seed=seed) for source in present(data, name)] for seed in SEEDS]
        splits = {
            "by image": [[stored[cell.key].domains for cell in row] for row in cells],
            "by group": [[scores_of(cell, data, out) for cell in row] for row in cells],
        }
        for split, seeds in splits.items():
            left = [percent(means(seeds, column, False)) for column in ("network", "with_guard")]
            print_row([SETS[name].title, split, mean_percent(means(seeds, "with_guard", True)), *left])


if __name__ == "__main__":
    main()
