"""Starting a run's worker, and waiting for it."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from domainlock.errors import RunError
from domainlock.runs.catalogue import create_run
from domainlock.runs.config import RunConfig, settings_from
from domainlock.runs.kinds import KINDS
from domainlock.runs.records import Status
from domainlock.runs.run import Run


def start(config: RunConfig, out: Path | None = None) -> Run:
    run = create_run(config, out)
    spawn_worker(run)
    return run


def config_from(kind: str, given: Mapping[str, Any], file: Path | None) -> Any:
    return KINDS[kind].config_type.from_settings(settings_from(file, given))


def resume(run: Run) -> None:
    """Go on with a stopped or failed run, from its last checkpoint."""
    if run.is_gone:
        raise RunError(f"Run {run.id} was moved or deleted.")
    # A worker that has just written its last status may need a moment to end.
    with run.claim(patience=0 if run.status.active else 5) as idle:
        status = run.status_without_worker() if idle else Status(state="running")
        if status.active or status.state == "finished":
            raise RunError(f"Run {run.id} is {status.state}, so there is nothing to resume.")
        try:
            run.stop_file.unlink(missing_ok=True)
            run.write(Status(state="starting", seconds_spent=status.seconds_spent, notes=status.notes))
        except OSError as error:
            raise RunError(f"Cannot write to {run.path}: {error.strerror}.") from None
    spawn_worker(run)


def wait(run: Run, watch: Callable[[Status], None] = lambda _: None) -> Status:
    """Until the run ends. Ctrl-C stops it, with its progress kept."""
    try:
        while (status := run.status).active:
            watch(status)
            time.sleep(0.1)
    except KeyboardInterrupt:
        run.stop()
        while run.status.active:
            time.sleep(0.1)
        raise
    return status


def follow(run: Run, show: bool = True) -> Status:
    """Wait for the run to end, with a progress bar on standard error."""
    if not show:
        return wait(run)
    from domainlock.progress import progress_bar  # The app has no use for rich.

    with progress_bar() as bar:
        return wait(run, lambda status: bar(status.activity, status.done, status.total, status.detail()))


def spawn_worker(run: Run) -> None:
    spawn("domainlock.runs.worker", run.path)


def spawn(module: str, folder: Path) -> None:
    with Run(folder).log_file.open("ab") as log:
        # In a session of its own, the worker outlives the server or terminal that started it.
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", module, folder],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    threading.Thread(target=worker.wait, daemon=True).start()  # Or it would linger as a zombie.
