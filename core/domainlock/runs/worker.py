"""The process that trains one run: `python -m domainlock.runs.worker FOLDER`."""

import errno
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from domainlock.errors import DomainLockError
from domainlock.runs.catalogue import keep_vendor
from domainlock.runs.kinds import ClientRun, open_run
from domainlock.runs.launch import wait
from domainlock.runs.queue import turn
from domainlock.runs.records import State
from domainlock.runs.reporter import Reporter, StopRequested
from domainlock.runs.run import Run
from domainlock.runs.tuning import tune_process
from domainlock.storage import remove_drafts

_JOBS = {
    "lock": ("lock.job", "run_lock"),
    "inherit": ("open_set.vendor_job", "run_vendor"),
    "adapt": ("open_set.client_job", "run_client"),
    "audit": ("audit.job", "run_audit"),
}
_RESERVE_BYTES = 1 << 16
_MEMORY_PHRASES = ("out of memory", "can't allocate memory", "cannot allocate memory", "bad_alloc")


def work(run: Run) -> None:
    with run.claim(patience=10) as claimed:
        if not claimed:
            return
        signal.signal(signal.SIGTERM, lambda *_: run.stop_file.touch())
        reporter = Reporter(run, run.status_without_worker())
        # Given back when the disk is full, to make room for saying so.
        reserve = run.path / "reserve"
        state: State = "finished"
        cause = None
        try:
            remove_drafts(run.path)
            reserve.write_bytes(b"\1" * _RESERVE_BYTES)
            _train(run, reporter)
        except StopRequested:
            state = "stopped"
        except Exception as error:
            state, cause = "failed", explain(error)
            with suppress(OSError):
                traceback.print_exc()
        reserve.unlink(missing_ok=True)
        reporter.end(state, cause)
        run.stop_file.unlink(missing_ok=True)
        for file in (*run.checkpoint_files, ClientRun(run.path).vendor_file) if state == "finished" else ():
            file.unlink(missing_ok=True)


def explain(error: Exception) -> str:
    if isinstance(error, DomainLockError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space, then resume the run."
    if isinstance(error, MemoryError) or any(phrase in str(error).lower() for phrase in _MEMORY_PHRASES):
        return "Memory ran out. Lower batch_size or image_size, or choose a smaller backbone."
    return f"{type(error).__name__}: {error}. The run's worker.log has the details."


def _train(run: Run, reporter: Reporter) -> None:
    # Imported only now, so that the run's lock is held during the second that torch takes to load.
    from domainlock.training.device import Device

    module, job = _JOBS[run.kind]
    device = Device.choose(run.config.device, run.config.mixed_precision)
    if isinstance(run, ClientRun):
        if Path(run.config.vendor).is_dir() and not run.vendor_file.exists():
            _await(open_run(Path(run.config.vendor)), reporter)
        keep_vendor(run)
    with turn(str(device.where), reporter):
        getattr(import_module(f"domainlock.runs.{module}"), job)(run, device, reporter)


def _await(vendor: Run, reporter: Reporter) -> None:
    if vendor.status.active:
        reporter.begin("Waiting for the vendor's run to end", "queued")
        wait(vendor, lambda _: reporter.stop_if_asked())


if __name__ == "__main__":
    tune_process()
    work(open_run(Path(sys.argv[1])))
