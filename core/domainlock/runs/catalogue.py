"""Making, finding and listing runs."""

import os
import secrets
import shutil
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from domainlock.data.public.fetching import fetched
from domainlock.data.public.sets import PUBLIC
from domainlock.errors import DomainLockError, RunError
from domainlock.runs.config import RunConfig
from domainlock.runs.kinds import KINDS, ImportedRun, LockRun, VendorRun, open_run
from domainlock.runs.open_set.config import AdaptConfig
from domainlock.runs.records import Status
from domainlock.runs.run import CONFIG_FILE, OWN_FILES, Run
from domainlock.storage import app_folder, runs_folder, write_atomically

# A run that lives elsewhere is listed through a file that holds its path.
_POINTER = ".link"
RECORDED_ID, RECORDED_CLIENT = "recorded", "recorded-client"


def create_run(config: RunConfig, out: Path | None = None, run_id: str | None = None) -> Run:
    config = config.located()
    for name in filter(PUBLIC.__contains__, config.locations):
        fetched(name)  # Here, so that a missing network is told of at once.
    if isinstance(config, AdaptConfig):
        config = config.model_copy(update={"vendor": str(_find_vendor(config.vendor))})
    run_id = run_id or f"{time.strftime('%Y%m%d-%H%M')}-{config.method.name}-{secrets.token_hex(3)}"
    path = runs_folder() / run_id if out is None else out.expanduser().resolve()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise RunError(f"{path} is already in use. Give a new or empty folder.")
    if inside := [domain for domain in config.locations if path.is_relative_to(domain)]:
        raise RunError(f"The run's folder cannot lie inside the domain {inside[0]}.")
    run = KINDS[config.kind](path)
    try:
        run.write(Status(state="starting"))
        run.write_config(run_id, config)
        if out is not None:
            write_atomically(runs_folder() / f"{run_id}{_POINTER}", os.fsencode(path))
    except OSError as error:
        raise RunError(f"Cannot make the run's folder {path}: {error.strerror}.") from None
    return run


def list_runs() -> list[Run]:
    """Newest first. A run that is gone or damaged is passed over."""
    runs: dict[Path, Run] = {}
    for entry in runs_folder().glob("[!.]*"):
        try:
            folder = _behind(entry)
            run = _opened(folder, (folder / CONFIG_FILE).stat().st_mtime_ns)
        except (DomainLockError, OSError):
            continue
        runs[run.path] = run
    return sorted(runs.values(), key=lambda run: run.created, reverse=True)


def recorded_run(name: str = RECORDED_ID) -> Run:
    """A finished demo that comes with the app."""
    return _opened(app_folder() / "assets" / name, 0)


def is_recorded(run: Run) -> bool:
    return run.path.is_relative_to(app_folder() / "assets")


def delete_run(run: Run) -> None:
    """Of a folder that the user chose, only the run's own files go."""
    if is_recorded(run):
        raise RunError("The recorded run is part of the app, and cannot be deleted.")
    if run.status.active or (isinstance(run, LockRun) and run.audit and run.audit.status.active):
        raise RunError(f"Run {run.id} is still going. Stop it first.")
    if run.path.parent == runs_folder().resolve():
        with run.claim(patience=10):  # A worker that has just finished may still be tidying up.
            shutil.rmtree(run.path)
        return
    pointer = runs_folder() / f"{run.id}{_POINTER}"
    for folder in (run.path / "audit", run.path):
        for file in (file for pattern in OWN_FILES for file in folder.glob(pattern)):
            file.unlink()
        with suppress(OSError):  # The user keeps something else there.
            folder.rmdir()
    pointer.unlink(missing_ok=True)


def find_run(reference: str | os.PathLike[str]) -> Run:
    """By folder or by id."""
    path = Path(reference).expanduser()
    listed = [runs_folder() / f"{path.name}{ending}" for ending in ("", _POINTER)] if len(path.parts) == 1 else []
    for entry in (path, *listed):
        if entry.exists() and _behind(entry).is_dir():
            return open_run(_behind(entry))
    if os.fspath(reference) == RECORDED_ID:
        return recorded_run()
    raise RunError(f"There is no run '{os.fspath(reference)}'. `domainlock runs` lists them.")


def model_file_of(reference: str | os.PathLike[str]) -> Path:
    """A model file itself, or that of a finished run."""
    if (file := Path(reference).expanduser()).is_file():
        return file
    run = find_run(reference)
    _ = run.result  # Says why, if there is no model.
    return run.model_file


@lru_cache(maxsize=4096)
def _opened(folder: Path, written: int) -> Run:
    """A config never changes, and pages list every run at every click."""
    return open_run(folder)


def _find_vendor(reference: str) -> Path:
    if (file := Path(reference).expanduser()).is_file():
        return file.resolve()
    run = find_run(reference)
    if isinstance(run, ImportedRun):
        return run.model_file
    if not isinstance(run, VendorRun):
        raise RunError(f"Run {run.id} is not a vendor's. Adapting needs one made by `domainlock inherit`.")
    return run.path


def _behind(entry: Path) -> Path:
    is_pointer = entry.suffix == _POINTER and entry.is_file()
    return Path(os.fsdecode(entry.read_bytes())) if is_pointer else entry.resolve()
