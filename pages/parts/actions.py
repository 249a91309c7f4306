"""What only the host may do to runs. Pages call these, and never the library's own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from domainlock.runs import deleting, launch
from domainlock.runs.audit.starting import start_audit
from domainlock.runs.config import RunConfig
from domainlock.runs.records import Name
from domainlock.runs.run import Run
from pages.parts.access import classroom, require_host


def start(config: RunConfig) -> Run:
    require_host()
    return launch.start(config)


def stop(run: Run) -> None:
    require_host()
    run.stop()


def resume(run: Run) -> None:
    require_host()
    launch.resume(run)


def audit(run: Run, settings: Mapping[str, Any]) -> None:
    require_host()
    start_audit(run, settings, again=True)


def rename(run: Run, name: str) -> None:
    require_host()
    run.write(Name(name=name.strip() or None))


def delete(runs: Sequence[Run]) -> None:
    require_host()
    deleting.delete_runs(runs)


def delete_upload(archive: Path) -> None:
    require_host()
    deleting.delete_upload(archive)


def share(run: Run, shared: bool) -> None:
    require_host()
    if room := classroom():
        (room.shared.add if shared else room.shared.discard)(run.id)
