"""Computing a run's UMAP. It compiles for most of a minute, and two calls at once can abort their process."""

import os
from contextlib import suppress
from typing import Literal

from filelock import FileLock

from domainlock.errors import RunError
from domainlock.runs.catalogue import find_run
from domainlock.runs.job import Job
from domainlock.runs.status import Reporter, Status
from domainlock.runs.training_run import TrainingRun
from domainlock.storage import cache_folder


class MapJob(Job):
    """Its folder lies in that of its run."""

    def configure_process(self) -> None:
        os.environ["OMP_NUM_THREADS"] = "1"  # Leaves the other cores to pages and to training.

    def work(self, reporter: Reporter) -> None:
        make_umap(find_run(self.path.parent, TrainingRun))


def request_umap(run: TrainingRun, again: bool = False) -> Literal["ready", "working", "failed"]:
    """Starts the worker if none has tried yet, and never waits for it."""
    job = MapJob(run.path / "map")
    with suppress(OSError, RunError):  # The run's folder is read-only.
        if not run.umap_file.exists() and (again or job.read(Status) is None):
            job.start()
    is_working = job.path.exists() and job.status.active
    return "ready" if run.umap_file.exists() else "working" if is_working else "failed"


def use_umap_cache() -> FileLock:
    """Call before UMAP is imported, and hold the lock while it runs."""
    os.environ.setdefault("NUMBA_CACHE_DIR", str(cache_folder() / "numba"))
    return FileLock(cache_folder() / "umap.lock")


def make_umap(run: TrainingRun) -> None:
    with use_umap_cache():
        from domainlock.models.tensor_file import write_tensors
        from domainlock.pipelines.map.feature_map import run_map

        write_tensors(run.umap_file, run_map(run.feature_map(run.explainer("cpu"))))
