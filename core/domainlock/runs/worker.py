"""The process for one job: `python -m domainlock.runs.worker CLASS FOLDER`, with its plug-ins on standard input."""

import errno
import pickle
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from domainlock.errors import DomainLockError
from domainlock.pipelines.plugins import Code, is_users, receive
from domainlock.runs.job import Job
from domainlock.runs.status import Reporter, State, StopRequested
from domainlock.runs.stored import KINDS
from domainlock.runs.sweeps.job import SweepJob
from domainlock.storage import remove_drafts

_RESERVE_BYTES = 1 << 16
_MEMORY_PHRASES = ("out of memory", "can't allocate memory", "cannot allocate memory", "bad_alloc")


def work(job: Job, plugins: Sequence[Code] = ()) -> None:
    with job.claim(patience=10) as claimed:
        if not claimed:
            return
        signal.signal(signal.SIGTERM, lambda *_: job.stop_file.touch())
        reporter = Reporter(job, job.stop_file, job.status_without_worker())
        reserve = job.path / "reserve"  # Given back when the disk is full, to make room for saying so.
        state: State = "finished"
        cause = None
        try:
            remove_drafts(job.path)
            reserve.write_bytes(b"\1" * _RESERVE_BYTES)
            receive(plugins)
            job.work(reporter)
        except StopRequested:
            state = "stopped"
        except Exception as error:
            state, cause = "failed", explain(error)
            with suppress(OSError):
                traceback.print_exc()
        reserve.unlink(missing_ok=True)
        reporter.end(state, cause)
        job.stop_file.unlink(missing_ok=True)
        if state == "finished":
            job.tidy_up()


def explain(error: Exception) -> str:
    if isinstance(error, DomainLockError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space, then resume the run."
    if isinstance(error, MemoryError) or any(phrase in str(error).lower() for phrase in _MEMORY_PHRASES):
        return "Memory ran out. Lower batch_size or image_size, or choose a smaller backbone."
    frames = [pair for pair in traceback.walk_tb(error.__traceback__) if pair[0].f_code.co_filename != __file__]
    own = [(frame, line) for frame, line in frames if is_users(frame.f_globals.get("__name__", "builtins"))]
    where = f", in {own[-1][0].f_code.co_qualname} at line {own[-1][1]}" if own else ""
    return f"{type(error).__name__}{where}: {error}. The run's worker.log has the details."


if __name__ == "__main__":
    kinds: dict[str, Any] = {kind.__name__: kind for kind in (*KINDS.values(), SweepJob)}
    (chosen := kinds[sys.argv[1]](Path(sys.argv[2]))).configure_process()
    work(chosen, pickle.load(sys.stdin.buffer))
