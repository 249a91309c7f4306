"""Making, finding and listing runs."""

import os
import secrets
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

from domainlock.data.public.fetching import fetched
from domainlock.data.public.sets import PUBLIC
from domainlock.errors import DomainLockError, RunError
from domainlock.pipelines.config import TrainingConfig
from domainlock.pipelines.open_set.config import AdaptConfig
from domainlock.runs.lock_run import LockRun
from domainlock.runs.open_set_runs import ClientRun, VendorRun
from domainlock.runs.status import Status
from domainlock.runs.stored import CONFIG_FILE, KINDS, ImportedModel, Stored, open_stored
from domainlock.storage import app_folder, runs_folder, write_atomically

AnyRun = LockRun | VendorRun | ClientRun | ImportedModel

# A run that lives elsewhere is listed through a file that holds its path.
_POINTER = ".link"
RECORDED_ID, RECORDED_CLIENT, RECORDED_VENDOR = WHOLE_RECORDINGS = "recorded", "recorded-client", "recorded-vendor"
RECORDED_DSO, RECORDED_PRINTED_DSO = "recorded-dso", "recorded-printed-dso"


def start_run(config: TrainingConfig, out: str | os.PathLike[str] | None = None, run_id: str | None = None) -> Any:
    (run := create_run(config, out, run_id)).spawn(run.plugins())
    return run


def new_id(word: str) -> str:
    return f"{time.strftime('%Y%m%d-%H%M')}-{word}-{secrets.token_hex(3)}"


def create_run(config: TrainingConfig, out: str | os.PathLike[str] | None = None, run_id: str | None = None) -> Any:
    config, _ = config.located(), config.plugins()  # Raises if one is missing.
    for name in filter(PUBLIC.__contains__, config.locations):
        fetched(name)  # Here, so that a missing network is told of at once.
    if isinstance(config, AdaptConfig):
        config = config.model_copy(update={"vendor": str(_find_vendor(config.vendor))})
    run_id = run_id or new_id(config.method.name)
    path = runs_folder() / run_id if out is None else Path(out).expanduser().resolve()
    in_use = RunError(f"{path} is already in use. Give a new or empty folder.")
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise in_use
    if inside := [domain for domain in config.locations if path.is_relative_to(domain)]:
        raise RunError(f"The run's folder cannot lie inside the domain {inside[0]}.")
    run = KINDS[config.kind](path)
    try:
        # Written for every run, to find out at once whether the queue will be able to use this folder.
        write_atomically(pointer := runs_folder() / f"{run_id}{_POINTER}", os.fsencode(path))
    except OSError as error:
        raise RunError(
            f"Cannot write to {runs_folder()}, where runs are listed: {error.strerror}. "
            "Set DOMAINLOCK_HOME to a folder that you can write to."
        ) from None
    try:
        path.mkdir(parents=True, exist_ok=True)
        (path / Status.file_name).touch(exist_ok=False)  # Of two runs that start at once, only one gets past this.
        run.write(Status(state="starting"))
        run.write_config(run_id, config)
    except OSError as error:
        pointer.unlink()
        failure = RunError(f"Cannot make the run's folder {path}: {error.strerror}.")
        raise (in_use if isinstance(error, FileExistsError) else failure) from None
    if out is None:
        pointer.unlink()
    return run


def list_runs(kind: type = Stored) -> list[Any]:
    """Those of this kind, newest first. A run that is gone or damaged is passed over."""
    runs: dict[Path, Stored] = {}
    for entry in runs_folder().glob("[!.]*"):
        try:
            folder = _behind(entry)
            run = _opened(folder, (folder / CONFIG_FILE).stat().st_mtime_ns)
        except DomainLockError, OSError:
            continue
        if isinstance(run, kind) and (entry.suffix != _POINTER or entry.stem == run.id):
            runs[run.path] = run
    return sorted(runs.values(), key=lambda run: run.created, reverse=True)


def recorded_run(name: str = RECORDED_ID) -> Any:
    """A finished demo that comes with the app."""
    return _opened(app_folder() / "assets" / name, 0)


def is_recorded(run: Stored) -> bool:
    return run.path.is_relative_to(app_folder() / "assets")


def unlist(run: Stored) -> None:
    """A copy of a run has its id, and must leave the original listed."""
    if (pointer := runs_folder() / f"{run.id}{_POINTER}").exists() and _behind(pointer) == run.path:
        pointer.unlink()


def find_run(reference: str | os.PathLike[str], kind: type = Stored, what: str = "a run") -> Any:
    """By folder or by id. It must be of this kind, which `what` puts in words."""
    if not isinstance(found := _find(reference), kind):
        raise RunError(f"{found.id} is not {what}.")
    return found


def _find(reference: str | os.PathLike[str]) -> Stored:
    if isinstance(reference, Stored):
        if reference.is_gone:
            raise RunError(f"Run {reference.id} was moved or deleted. Give its new folder.")
        return reference
    path = Path(reference).expanduser()
    if path.exists() and _behind(path).is_dir():
        return open_stored(_behind(path))
    listed = [runs_folder() / f"{path.name}{ending}" for ending in ("", _POINTER)] if len(path.parts) == 1 else []
    there = [open_stored(_behind(entry)) for entry in listed if entry.exists() and _behind(entry).is_dir()]
    # A run may have been moved since it was listed, and another put in its place.
    if found := [run for run in there if run.id == path.name] or [run for run in list_runs() if run.id == str(path)]:
        return found[0]
    if there:
        raise RunError(f"Run {path.name} was moved or deleted, and {there[0].path} holds another. Give its new folder.")
    if os.fspath(reference) in WHOLE_RECORDINGS:
        return recorded_run(os.fspath(reference))
    raise RunError(f"There is no run '{os.fspath(reference)}'. `domainlock runs` lists them.")


def model_file_of(reference: str | os.PathLike[str]) -> Path:
    """A model file itself, or that of a finished run."""
    if (file := Path(reference).expanduser()).is_file():
        return file
    run = find_run(reference)
    _ = run.result  # Says why, if there is no model.
    return run.model_file


def load_model(reference: str | os.PathLike[str], device: str) -> Any:
    from domainlock.deciding.model import LockedModel

    is_file = (file := model_file_of(reference)) == Path(reference).expanduser()
    return LockedModel.load(file, device) if is_file else find_run(reference).model(device)


@lru_cache(maxsize=4096)
def _opened(folder: Path, written: int) -> Stored:
    """A config never changes, and pages list every run at every click."""
    return open_stored(folder)


def _find_vendor(reference: str) -> Path:
    if (file := Path(reference).expanduser()).is_file():
        return file.resolve()
    if isinstance(find_run(reference), ImportedModel):
        return model_file_of(reference)
    return find_run(reference, VendorRun, "a vendor's run. Adapting needs one made by `domainlock inherit`").path


def _behind(entry: Path) -> Path:
    is_pointer = entry.suffix == _POINTER and entry.is_file()
    return Path(os.fsdecode(entry.read_bytes())) if is_pointer else entry.resolve()
