"""Runs the cells that measured.jsonl lacks, and writes docs/tables.md. Delete lines there to measure them again.

Several copies may run at once, each on its own device or DOMAINLOCK_HOME: they share the cells out.
"""

import hashlib
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

import domainlock
from benchmarks.common import finished, folders
from benchmarks.tables import store
from benchmarks.tables.files import refusal_rates
from benchmarks.tables.grid import SETS, Cell, all_cells, present
from benchmarks.tables.report import write_report
from domainlock.errors import DomainLockError
from domainlock.runs.run import Run

# Their pictures show other things than each other's. CIFAR-10 shares classes with PACS.
_UNRELATED = ("digits", "office31", "pacs")


def measure(cell: Cell, data: Path, folder: Path) -> store.Measured:
    domains = present(data, cell.data_set)

    def start(out: Path) -> Run:
        return domainlock.lock(
            [domains[name] for name in cell.sources],
            [domains[name] for name in cell.seen],
            evaluate_on=[path for name, path in domains.items() if name not in cell.sources + cell.seen],
            out=out,
            progress=False,
            **cell.all_settings(),
        )

    run = finished(folder, start)
    result, setup = run.result, run.setup
    assert setup is not None
    measured = store.Measured(key=cell.key, plan=str(setup.plan), chance=result.chance, domains=result.domains)
    if cell == Cell(cell.data_set, "seal", cell.sources[:1]) and cell.data_set in _UNRELATED:
        others = [name for name in SETS if name in _UNRELATED and name != cell.data_set]
        measured.files = refusal_rates(run, domains, [path for name in others for path in present(data, name).values()])
    return measured


def main() -> None:
    data, out = folders(__doc__)
    out.mkdir(parents=True, exist_ok=True)
    for cell in all_cells(data):
        folder = out / hashlib.sha256(cell.key.encode()).hexdigest()[:12]
        try:
            with FileLock(folder.with_suffix(".lock"), blocking=False):
                if cell.key not in store.load():
                    print(cell.key, flush=True)
                    store.append(measure(cell, data, folder))
                    shutil.rmtree(folder, ignore_errors=True)  # Its worker may still be tidying up.
                    write_report(store.load())
        except Timeout:
            continue
        except DomainLockError as error:
            print(f"  failed: {error}", flush=True)
    write_report(store.load())


if __name__ == "__main__":
    main()
