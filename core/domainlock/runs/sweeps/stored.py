"""A sweep that a page started. It goes on in a process of its own: `python -m domainlock.runs.sweeps.stored FOLDER`."""

import hashlib
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from domainlock.errors import DomainLockError
from domainlock.runs.launch import spawn
from domainlock.runs.lock.config import LockConfig
from domainlock.runs.run import Run
from domainlock.runs.sweeps.cell import state_of
from domainlock.runs.sweeps.grid import Grid, by_id
from domainlock.runs.sweeps.running import run_cells
from domainlock.storage import Record, runs_folder

_SECONDS_TO_START = 10


class SweepRecord(Record):
    file_name = "sweep.json"

    title: str
    cells: dict[str, dict[str, Any]]  # Settings, by run id.
    scheduler: str | None
    started: float
    ended: bool = False
    problems: dict[str, str] = {}  # noqa: RUF012


@dataclass(frozen=True)
class StoredSweep:
    folder: Run  # For its records, lock and stop file.

    @classmethod
    def start(cls, grid: Grid, scheduler: str | None) -> Self:
        cells = {run_id: cell.settings() for run_id, cell in by_id(grid.cells()).items()}
        sweep = cls(Run(_folder() / hashlib.sha256(repr(sorted(cells)).encode()).hexdigest()[:12]))
        title = f"{', '.join(grid.methods)}; {len(grid.seeds)} seed(s)"
        if not (sweep.folder.path.exists() and sweep.active):
            sweep._launch(SweepRecord(title=title, cells=cells, scheduler=scheduler, started=0))
        return sweep

    @classmethod
    def listed(cls) -> list[Self]:
        """Newest first."""
        found = [cls(Run(file.parent)) for file in _folder().glob(f"*/{SweepRecord.file_name}")]
        return sorted(found, key=lambda sweep: sweep.record.started, reverse=True)

    @property
    def record(self) -> SweepRecord:
        return self.folder.read(SweepRecord) or SweepRecord(title="damaged", cells={}, scheduler=None, started=0)

    @property
    def active(self) -> bool:
        record = self.record
        with self.folder.claim() as idle:
            return not idle or (not record.ended and time.time() - record.started < _SECONDS_TO_START)

    def counts(self) -> Counter[str]:
        return Counter(map(state_of, self.record.cells))

    def stop(self) -> None:
        self.folder.stop_file.touch()

    def resume(self) -> None:
        """The files or the code may have changed meanwhile, and then its finished cells are not its cells."""
        if not self.active:
            cells = by_id([LockConfig.from_settings(settings) for settings in self.record.cells.values()])
            self._launch(
                self.record.model_copy(update={"cells": {key: cell.settings() for key, cell in cells.items()}})
            )

    def work(self) -> None:
        with self.folder.claim(patience=_SECONDS_TO_START) as claimed:
            if not claimed:
                return
            record = self.record
            cells = {run_id: LockConfig.from_settings(settings) for run_id, settings in record.cells.items()}
            try:
                for ended in run_cells(cells, record.scheduler, self.folder.stop_file.exists):
                    if ended.problem and not self.folder.stop_file.exists():
                        record.problems[ended.id] = ended.problem
                        self.folder.write(record)
            except DomainLockError as error:
                record.problems["The sweep"] = str(error)
            self.folder.write(record.model_copy(update={"ended": True}))

    def _launch(self, record: SweepRecord) -> None:
        self.folder.write(record.model_copy(update={"started": time.time(), "ended": False, "problems": {}}))
        self.folder.stop_file.unlink(missing_ok=True)
        spawn("domainlock.runs.sweeps.stored", self.folder.path)


def _folder() -> Path:
    return runs_folder().with_name("sweeps")


if __name__ == "__main__":
    StoredSweep(Run(Path(sys.argv[1]))).work()
