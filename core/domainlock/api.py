"""The verbs of the Python library. Each imports what it needs, so that `import domainlock` is instant."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from domainlock.data.survey import Survey
    from domainlock.deciding.decision import Decision
    from domainlock.deciding.inputs import Item
    from domainlock.deciding.model import LockedModel
    from domainlock.runs.kinds import AuditRun, ClientRun, LockRun, VendorRun
    from domainlock.runs.run import Run
    from domainlock.runs.sweeps.running import Ended

PathLike = str | os.PathLike[str]
Domains = PathLike | Sequence[PathLike] | None


def lock(
    source: Domains = None,
    unauthorized: Domains = None,
    *,
    config: PathLike | None = None,
    out: PathLike | None = None,
    wait: bool = True,
    progress: bool = True,
    **settings: Any,
) -> LockRun:
    """Train a locked classifier in a worker process, and return its run.

    `settings` are those of `domainlock lock --set`, and win over the TOML file `config`. A failed run raises
    RunError. A lock that does not hold is no error: read `run.result.network.verdict`.
    """
    return _start("lock", config, out, wait, progress, source=source, unauthorized=unauthorized, **settings)


def check_data(
    source: Domains = None, unauthorized: Domains = None, *, config: PathLike | None = None, **settings: Any
) -> Survey:
    """What `lock` with the same arguments would find in the images. It trains nothing."""
    from domainlock.progress import terminal_progress
    from domainlock.runs.launch import config_from
    from domainlock.runs.lock.data_check import check_data

    given = {"source": source, "unauthorized": unauthorized, **settings}
    with terminal_progress() as begin:
        return check_data(config_from("lock", given, None if config is None else Path(config).expanduser()), begin)


def inherit(
    source: Domains = None,
    *,
    config: PathLike | None = None,
    out: PathLike | None = None,
    wait: bool = True,
    progress: bool = True,
    **settings: Any,
) -> VendorRun:
    """Train an inheritable model as a vendor. `known` or `split` picks its classes. Otherwise like `lock`."""
    return _start("inherit", config, out, wait, progress, source=source, **settings)


def adapt(
    vendor: PathLike,
    target: PathLike | None = None,
    *,
    config: PathLike | None = None,
    out: PathLike | None = None,
    wait: bool = True,
    progress: bool = True,
    **settings: Any,
) -> ClientRun:
    """Adapt a vendor's run or model file to unlabelled images. Otherwise like `lock`."""
    return _start("adapt", config, out, wait, progress, vendor=vendor, target=target, **settings)


def rank(vendors: Iterable[PathLike], target: PathLike, *, device: str = "auto") -> list[tuple[PathLike, float]]:
    """Each vendor with its model inheritability on a sample of the target, best first."""
    from domainlock.runs.open_set.vendors import load_vendor, preview_inheritability

    scored = [(vendor, preview_inheritability(load_vendor(vendor, device), target).model) for vendor in vendors]
    return sorted(scored, key=lambda pair: pair[1], reverse=True)


def resume(run: PathLike, *, wait: bool = True, progress: bool = True) -> Run:
    """Go on with a stopped or failed run, from its last checkpoint."""
    from domainlock.runs import catalogue, launch

    found = catalogue.find_run(run)
    launch.resume(found)
    return _follow(found, progress) if wait else found


def load(run: PathLike, *, device: str = "auto") -> LockedModel:
    """The model of a finished run, from the run itself, its id, its folder or its model file."""
    from domainlock.runs.catalogue import model_file_of

    file = model_file_of(run)
    from domainlock.deciding.model import LockedModel

    return LockedModel.load(file, device)


def audit(
    run: PathLike,
    *,
    again: bool = False,
    config: PathLike | None = None,
    wait: bool = True,
    progress: bool = True,
    **settings: Any,
) -> AuditRun:
    """Try to undo a lock. Read `.points` for each probe's finding, and `.result.verdict`.

    A run's earlier audit is returned unless `again`, or unless settings differ. A model file needs `source` and
    `unauthorized`.
    """
    from domainlock.runs.audit.starting import start_audit
    from domainlock.runs.config import settings_from

    started = start_audit(run, settings_from(None if config is None else Path(config).expanduser(), settings), again)
    if wait:
        _follow(started, progress)
    return started


def sweep(file: PathLike | None = None, *, scheduler: str | None = None, **grid: Any) -> list[Ended]:
    """Run methods × domain pairs × settings × seeds, from a TOML file or from its keys. Finished cells are reused.

    Each cell gives its `run`, or else its `problem`. `scheduler` is the address of a Dask cluster.
    """
    from domainlock.runs.sweeps.grid import Grid, by_id
    from domainlock.runs.sweeps.running import run_cells

    cells = by_id(Grid.of((Grid.read(Path(file).expanduser()).model_dump() if file else {}) | grid).cells())
    ended = {cell.id: cell for cell in run_cells(cells, scheduler)}
    return [ended[run_id] for run_id in cells]


def export(run: PathLike, file: PathLike, *, overwrite: bool = False) -> Path:
    """Write a run's model, with its card, as one file: `NAME.safetensors` for `load`, or `NAME.onnx`."""
    from domainlock.runs.exporting import export_model

    return export_model(run, Path(file).expanduser(), overwrite)


def fetch(name: str, archive: PathLike | None = None) -> list[str]:
    """Download a public data set, or take it from its authors' archive. Returns its domains' names."""
    from domainlock.data.public.fetching import fetch

    return fetch(name, None if archive is None else Path(archive).expanduser())


def check(run: PathLike, images: Item | Iterable[Item], *, device: str = "auto") -> list[Decision]:
    """Short for `load(run).check(images)`."""
    return load(run, device=device).check(images)


def _start(kind: str, file: PathLike | None, out: PathLike | None, wait: bool, progress: bool, /, **given: Any) -> Any:
    from domainlock.runs.launch import config_from, start

    config = config_from(kind, given, None if file is None else Path(file).expanduser())
    run = start(config, None if out is None else Path(out))
    return _follow(run, progress) if wait else run


def _follow(run: Run, progress: bool) -> Run:
    from domainlock.runs.launch import follow

    if follow(run, show=progress).state == "failed":
        _ = run.result  # Raises, with the cause.
    return run
