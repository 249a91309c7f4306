"""One cell of a sweep, run to its end. The same code does it on this machine and on a cluster's."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from domainlock.errors import RunError
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.plugins import Code, receive
from domainlock.runs.catalogue import start_run
from domainlock.runs.lock_run import LockRun
from domainlock.runs.status import Status
from domainlock.runs.stored import CONFIG_FILE
from domainlock.storage import code_digest, put_in_place, runs_folder


def cell_run(run_id: str) -> LockRun:
    return LockRun((runs_folder() / run_id).resolve())


def state_of(run_id: str) -> str:
    run = cell_run(run_id)
    return run.status.state if (run.path / CONFIG_FILE).exists() else "waiting"


def run_cell(run_id: str, settings: dict[str, Any], watch: Callable[[Status], None] = lambda _: None) -> LockRun:
    """Safe to call again, from anywhere: it starts the run, joins it, resumes it, or finds it finished."""
    run = cell_run(run_id)
    with FileLock(runs_folder() / ".cells.lock"):
        if (state := state_of(run_id)) == "waiting":
            start_run(LockConfig.from_settings(settings), run_id=run_id)
        elif state in ("stopped", "failed"):
            # It may go on with another GPU than it began with.
            run.write_config(run_id, LockConfig.from_settings(settings))
            run.start()
    run.wait(watch)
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

    def watch(_: Status) -> None:
        """Dask cannot interrupt a task. It only marks one that nobody waits for, as when its sweep was stopped."""
        if key not in tasks or tasks[key].state == "cancelled":
            cell_run(run_id).stop()

    run = run_cell(run_id, settings, watch)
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
        put_in_place(draft, cell_run(run_id).path)
