"""Sweeps the cells that measured.jsonl lacks, and writes docs/tables.md. Delete lines there to measure them again."""

import argparse
import re
from pathlib import Path

from benchmarks.tables import store
from benchmarks.tables.files import namings, refusal_rates
from benchmarks.tables.grid import Cell, all_cells, present
from benchmarks.tables.report import write_report
from domainlock.runs.deleting import delete_runs
from domainlock.runs.lock_run import LockRun
from domainlock.runs.sweeps.cell_config import by_id
from domainlock.runs.sweeps.running import run_cells

# Their pictures show other things than each other's. CIFAR-10 shares classes with PACS.
_UNRELATED = ("digits", "office31", "pacs")


def measure(cell: Cell, data: Path, run: LockRun) -> store.Measured:
    result, setup = run.result, run.setup
    assert setup is not None
    scores = result.model_dump(include={"chance", "domains", "honest"})
    measured, domains = store.Measured(key=cell.key, plan=str(setup.plan), **scores), present(data, cell.data_set)
    if cell.data_set in _UNRELATED and not cell.seed and len(cell.sources) == 1:
        others = [path for name in _UNRELATED if name != cell.data_set for path in present(data, name).values()]
        if cell.method == "seal":
            measured.refused = refusal_rates(run, domains[cell.sources[0]], others)
        if cell.method == "seal-targeted":
            measured.named = namings(run, domains, others)
    return measured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds digits/mnist.zip, office31/webcam.zip and so on")
    parser.add_argument("--scheduler", help="a Dask cluster's address")
    parser.add_argument("--only", default="", help="a pattern for the cells' keys")
    arguments = parser.parse_args()
    data, done = arguments.data.resolve(), store.load()
    wanted = [cell for cell in all_cells(data) if cell.key not in done and re.search(arguments.only, cell.key)]
    configs = by_id([cell.config(data) for cell in wanted])
    cells = dict(zip(configs, wanted, strict=True))
    for ended in run_cells(configs, arguments.scheduler):
        print(cells[ended.id].key, ended.problem or "", flush=True)
        if ended.run:
            store.append(measure(cells[ended.id], data, ended.run))
            delete_runs([ended.run])
    write_report(store.load())


if __name__ == "__main__":
    main()
