"""One cell of a sweep, run to its end. The same code does it on this machine and on a cluster's."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from domainlock.errors import RunError
from domainlock.pipelines.plugins import Code, receive
from domainlock.runs.catalogue import start_run
from domainlock.runs.job import Job
from domainlock.runs.stored import CONFIG_FILE, KINDS, Stored
from domainlock.runs.sweeps.cell_config import CellConfig, ClientCell, by_id, cell_config
from domainlock.storage import code_digest, put_in_place, runs_folder


def cell_job(run_id: str) -> Job:
    return Job((runs_folder() / run_id).resolve())


def cell_run(run_id: str) -> Any:
    """Once it has been started."""
    return KINDS[Stored(path := cell_job(run_id).path).header["kind"]](path)


def state_of(run_id: str) -> str:
    job = cell_job(run_id)
    return job.status.state if (job.path / CONFIG_FILE).exists() else "waiting"


def run_cell(run_id: str, cell: CellConfig, stopping: Callable[[], bool]) -> Any:
    """Safe to call again, from anywhere: it starts the run, joins it, resumes it, or finds it finished."""
    config: Any = cell
    if isinstance(cell, ClientCell) and state_of(run_id) != "finished":
        ((vendor_id, inherit),) = by_id([cell.vendor_config]).items()
        _ = (vendor := run_cell(vendor_id, inherit, stopping)).result  # Raises, unless it has finished.
        config = cell.adapting(str(vendor.path))
    with FileLock(runs_folder() / ".cells.lock"):
        if (state := state_of(run_id)) == "waiting":
            start_run(config, run_id=run_id)
        elif state in ("stopped", "failed"):
            cell_run(run_id).write_config(run_id, config)  # It may go on with another GPU than it began with.
            cell_run(run_id).start()
    (run := cell_run(run_id)).wait(lambda _: run.stop() if stopping() else None)
    return run


def run_cell_remotely(
    run_id: str, settings: dict[str, Any], marker: str, code: str, plugins: list[Code]
) -> dict[str, bytes]:
    """Returns the run's files, unless this machine shares the caller's folder of runs, and so sees its marker."""
    import distributed

    if code != code_digest():
        raise RunError("This machine of the cluster has another version of DomainLock. Install the same on each.")
    receive(plugins)
    tasks, key = distributed.get_worker().state.tasks, distributed.get_worker().get_current_task()

    def stopping() -> bool:
        """Dask cannot interrupt a task. It only marks one that nobody waits for, as when its sweep was stopped."""
        return key not in tasks or tasks[key].state == "cancelled"

    run = run_cell(run_id, cell_config(settings), stopping)
    if (runs_folder() / marker).exists():
        return {}
    return {file.name: file.read_bytes() for file in run.path.iterdir() if file.is_file() and file.name[0] != "."}


def keep_files(run_id: str, files: dict[str, bytes]) -> None:
    """The folder appears whole, in place of an earlier try's."""
    if not files:
        return
    with tempfile.TemporaryDirectory(prefix=".", dir=runs_folder()) as scratch:
        (draft := Path(scratch, "new")).mkdir()
        for name, content in files.items():
            (draft / Path(name).name).write_bytes(content)
        put_in_place(draft, cell_job(run_id).path)
