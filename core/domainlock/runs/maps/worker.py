"""The process that computes a run's UMAP: `python -m domainlock.runs.maps.worker FOLDER`.

UMAP compiles for most of a minute on first use, and two calls at once can abort their process, so it never
runs in the server.
"""

import os
import sys
import time
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from domainlock.runs.kinds import open_run
from domainlock.runs.launch import spawn
from domainlock.runs.run import Run
from domainlock.storage import cache_folder

_SECONDS_TO_START = 15


def request_umap(run: Run, again: bool = False) -> Literal["ready", "working", "failed"]:
    """Starts the worker if none has tried yet, and never waits for it."""
    if run.umap_file.exists():
        return "ready"
    tried = run.path / "map.started"
    try:
        with FileLock(run.path / "map.lock", timeout=0):
            if run.umap_file.exists():
                return "ready"
            if tried.exists() and not again:
                return "working" if time.time() - tried.stat().st_mtime < _SECONDS_TO_START else "failed"
            tried.touch()
            spawn("domainlock.runs.maps.worker", run.path)
    except Timeout:
        pass
    except OSError:  # The run's folder is read-only.
        return "failed"
    return "working"


def use_umap_cache() -> FileLock:
    """Call before UMAP is imported, and hold the lock while it runs."""
    os.environ.setdefault("NUMBA_CACHE_DIR", str(cache_folder() / "numba"))
    return FileLock(cache_folder() / "umap.lock")


def make_umap(run: Run) -> None:
    with FileLock(run.path / "map.lock"), use_umap_cache():
        from domainlock.runs.examiner import Examiner
        from domainlock.runs.maps.run_map import RunMap

        RunMap(run, Examiner(run, "cpu")).save_umap()


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"  # Leaves the other cores to pages and to training.
    make_umap(open_run(Path(sys.argv[1])))
