"""The verbs of the Python library. Each imports what it needs, so that `import domainlock` is instant."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from domainlock.deciding.decision import Decision
    from domainlock.deciding.inputs import Item
    from domainlock.deciding.model import LockedModel
    from domainlock.runs.run import Run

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
) -> Run:
    """Train a locked classifier in a worker process, and return its run.

    `settings` are those of `domainlock lock --set`, and win over the TOML file `config`. A failed run raises
    RunError. A lock that does not hold is no error: read `run.result.network.verdict`.
    """
    from domainlock.runs.config import LockConfig, read_settings
    from domainlock.runs.launch import start

    given = {"source": source, "unauthorized": unauthorized, **settings}
    merged = {} if config is None else read_settings(Path(config).expanduser())
    merged |= {key: value for key, value in given.items() if value is not None}
    run = start(LockConfig.from_settings(merged), None if out is None else Path(out))
    return _follow(run, progress) if wait else run


def resume(run: PathLike, *, wait: bool = True, progress: bool = True) -> Run:
    """Go on with a stopped or failed run, from its last checkpoint."""
    from domainlock.runs import catalogue, launch

    found = catalogue.find_run(run)
    launch.resume(found)
    return _follow(found, progress) if wait else found


def load(run: PathLike, *, device: str = "auto") -> LockedModel:
    """The model of a finished run, from the run itself, its id, its folder or its model file."""
    from domainlock.runs.catalogue import find_run

    file = Path(run).expanduser()
    if not file.is_file():
        found = find_run(run)
        _ = found.result  # Says why, if there is no model.
        file = found.model_file
    from domainlock.deciding.model import LockedModel

    return LockedModel.load(file, device)


def check(run: PathLike, images: Item | Iterable[Item], *, device: str = "auto") -> list[Decision]:
    """Short for `load(run).check(images)`."""
    return load(run, device=device).check(images)


def _follow(run: Run, progress: bool) -> Run:
    from domainlock.runs.progress_bar import follow

    if follow(run, show=progress).state == "failed":
        _ = run.result  # Raises, with the cause.
    return run
