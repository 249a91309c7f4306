"""Running cells: here, with one worker for each GPU, or on a Dask cluster."""

import queue
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib.util import find_spec
from typing import Any, NamedTuple

from domainlock.errors import ConfigError, DomainLockError
from domainlock.evaluation.comparison import table
from domainlock.evaluation.measures import JUDGES, Judged
from domainlock.evaluation.report import as_numbers
from domainlock.pipelines.plugins import Code
from domainlock.runs.comparing import compare, compare_clients
from domainlock.runs.lock_run import LockRun
from domainlock.runs.open_set_runs import ClientRun
from domainlock.runs.sweeps.cell import cell_run, keep_files, run_cell, run_cell_remotely, state_of
from domainlock.runs.sweeps.cell_config import CellConfig, cell_config
from domainlock.storage import code_digest, runs_folder, write_atomically
from domainlock.tabular import TableRows, Tabular

_SECONDS_TO_CONNECT = 10


class Ended(NamedTuple):
    id: str
    run: Any  # A LockRun or a ClientRun, if it finished.
    problem: str | None = None


class Sweep(Tabular, list[Ended]):
    """Its table has means over seeds, in percent. For locks, `to_frame` adds those with the guard."""

    def rows(self) -> TableRows:
        return as_numbers([*(row for judged in JUDGES for row in self._locks(judged)), *self._clients()])

    def table(self) -> TableRows:
        return [*self._locks("network"), *self._clients()]

    def remarks(self) -> list[str]:
        return ["In percent, as mean ± deviation over seeds.", *(f"{c.id}: {c.problem}" for c in self if c.problem)]

    def _locks(self, judged: Judged) -> TableRows:
        return table(compare([cell.run for cell in self if isinstance(cell.run, LockRun)]), judged)

    def _clients(self) -> TableRows:
        return compare_clients([cell.run for cell in self if isinstance(cell.run, ClientRun)])


def plugins_of(cells: Iterable[CellConfig]) -> list[Code]:
    return list({code.digest: code for cell in cells for code in cell.plugins().values()}.values())


def run_cells(
    cells: Mapping[str, CellConfig], scheduler: str | None = None, stopping: Callable[[], bool] = lambda: False
) -> Iterator[Ended]:
    """Each cell once, as it ends. A failed cell is tried again only by a later call."""
    open_cells = {run_id: cell for run_id, cell in cells.items() if state_of(run_id) != "finished"}
    yield from (_ended(run_id) for run_id in cells if run_id not in open_cells)
    if open_cells:
        yield from _on_cluster(open_cells, scheduler, stopping) if scheduler else _here(open_cells, stopping)


def local_devices() -> list[str]:
    import torch

    return [f"cuda:{index}" for index in range(torch.cuda.device_count())] or ["auto"]


def _ended(run_id: str) -> Ended:
    run = cell_run(run_id)
    status = run.status
    return Ended(run_id, run) if status.state == "finished" else Ended(run_id, None, status.cause or "It was stopped.")


def _here(cells: Mapping[str, CellConfig], stopping: Callable[[], bool]) -> Iterator[Ended]:
    free: queue.SimpleQueue[str] = queue.SimpleQueue()
    for device in (devices := local_devices()):
        free.put(device)
    abandoned = threading.Event()

    def ending() -> bool:
        return abandoned.is_set() or stopping()

    def work(run_id: str, cell: CellConfig) -> Ended:
        if ending():
            return Ended(run_id, None, "It was stopped.")
        device = free.get()
        try:
            settings = cell.settings() | {"device": device if cell.device == "auto" else cell.device}
            run_cell(run_id, cell_config(settings), ending)
            return _ended(run_id)
        except (DomainLockError, OSError) as error:
            return Ended(run_id, None, str(error))
        finally:
            free.put(device)

    with ThreadPoolExecutor(len(devices)) as pool:
        try:
            yield from (done.result() for done in as_completed([pool.submit(work, *item) for item in cells.items()]))
        finally:
            abandoned.set()  # After Ctrl-C, the cells under way save their progress.


def _on_cluster(cells: Mapping[str, CellConfig], scheduler: str, stopping: Callable[[], bool]) -> Iterator[Ended]:
    """Dask hands a dead worker's cell to another, which joins or resumes its run."""
    if not find_spec("distributed"):
        raise ConfigError('A cluster needs an extra. In the checkout, run: pip install ".[dask]"')
    import distributed

    try:
        client = distributed.Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConfigError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    write_atomically(marker := runs_folder() / f".shared-{secrets.token_hex(8)}", b"")
    try:
        common = marker.name, code_digest(), plugins_of(cells.values())
        pending = {
            client.submit(run_cell_remotely, run_id, cell.settings(), *common, key=f"{run_id}{marker.name}"): run_id
            for run_id, cell in cells.items()
        }
        while pending and not stopping():
            for future in [future for future in pending if future.done()]:
                run_id = pending.pop(future)
                try:
                    keep_files(run_id, future.result())
                    yield _ended(run_id)
                except Exception as error:  # Whatever a worker raised, or that too many died under this cell.
                    yield Ended(run_id, None, str(error))
                future.release()
            time.sleep(0.2)
        yield from (Ended(run_id, None, "It was stopped.") for run_id in pending.values())
    finally:
        client.close()
        marker.unlink()
