"""A sweep that a page started. It goes on in a worker of its own."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from domainlock.pipelines.plugins import Code
from domainlock.runs.job import Job
from domainlock.runs.status import Reporter, Status
from domainlock.runs.sweeps.cell import state_of
from domainlock.runs.sweeps.cell_config import by_id, cell_config
from domainlock.runs.sweeps.grid import Grid
from domainlock.runs.sweeps.running import plugins_of, run_cells
from domainlock.storage import Record, runs_folder, short_digest


class SweepRecord(Record):
    file_name = "sweep.json"

    title: str = "damaged"
    cells: dict[str, dict[str, Any]] = {}  # noqa: RUF012 (Settings, by run id.)
    scheduler: str | None = None
    started: float = 0
    problems: dict[str, str] = {}  # noqa: RUF012


class SweepJob(Job):
    @classmethod
    def of(cls, grid: Grid, scheduler: str | None) -> Self:
        cells = {run_id: cell.settings() for run_id, cell in by_id(grid.cells()).items()}
        sweep = cls(_folder() / short_digest(repr(sorted(cells))))
        if not sweep.status.active:
            title = f"{', '.join(grid.methods)}; {len(grid.seeds)} seed(s)"
            sweep.write(SweepRecord(title=title, cells=cells, scheduler=scheduler, started=time.time()))
        return sweep

    @classmethod
    def listed(cls) -> list[Self]:
        """Newest first."""
        found = [cls(file.parent) for file in _folder().glob(f"*/{SweepRecord.file_name}")]
        return sorted(found, key=lambda sweep: sweep.record.started, reverse=True)

    @property
    def record(self) -> SweepRecord:
        return self.read(SweepRecord) or SweepRecord()

    def counts(self) -> Counter[str]:
        return Counter(map(state_of, self.record.cells))

    def status_without_worker(self) -> Status:
        """A sweep has no status before its first start, nor if it ran before 0.4.0."""
        return super().status_without_worker() if self.read(Status) else Status(state="stopped")

    def plugins(self) -> Sequence[Code]:
        return plugins_of(map(cell_config, self.record.cells.values()))

    def work(self, reporter: Reporter) -> None:
        """The files or the code may have changed since it last ran, and then its finished cells are not its cells."""
        cells = by_id([cell_config(settings) for settings in self.record.cells.values()])
        settings = {run_id: cell.settings() for run_id, cell in cells.items()}
        self.write(record := self.record.model_copy(update={"cells": settings, "problems": {}}))
        for ended in run_cells(cells, record.scheduler, self.stop_file.exists):
            if ended.problem and not self.stop_file.exists():
                record.problems[ended.id] = ended.problem
                self.write(record)
        reporter.stop_if_asked()


def _folder() -> Path:
    return runs_folder().with_name("sweeps")
