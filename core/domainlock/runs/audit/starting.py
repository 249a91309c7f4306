"""An audit lives in a folder inside the run that it examines."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from domainlock.errors import RunError
from domainlock.runs import launch
from domainlock.runs.audit.config import AuditConfig
from domainlock.runs.catalogue import find_run, is_recorded, model_file_of
from domainlock.runs.kinds import AuditRun, ImportedRun, LockRun
from domainlock.runs.records import Status
from domainlock.storage import cache_folder


def start_audit(reference: str | os.PathLike[str], given: Mapping[str, Any], again: bool = False) -> AuditRun:
    """An audit with the same settings is returned as it is, or resumed, unless `again`."""
    file, settings = (
        model_file_of(reference).resolve(),
        {key: value for key, value in given.items() if value is not None},
    )
    asked = bool(settings)
    run = None if Path(reference).expanduser().is_file() else find_run(reference)
    if isinstance(run, LockRun):
        own = run.config
        usual = {"source": own.source, "unauthorized": own.locations[len(own.source) :], "rename": own.rename}
        settings = usual | {"seed": own.seed, "mixed_precision": own.mixed_precision} | settings | {"model": run.path}
    elif run is None or isinstance(run, ImportedRun):
        settings |= {"model": file}
    else:
        raise RunError(f"Run {run.id} is not a locking run, so there is no lock to audit.")
    config, earlier = AuditConfig.from_settings(settings), run.audit if isinstance(run, LockRun) else None
    if earlier and not again and (not asked or _same(earlier.config, config.located())):
        if not earlier.status.active and earlier.status.state != "finished":
            launch.resume(earlier)
        return earlier
    config = config.located()
    if isinstance(run, LockRun) and not is_recorded(run):
        if earlier and earlier.status.active:
            raise RunError(f"Run {run.id} is being audited already.")
        shutil.rmtree(folder := run.audit_folder, ignore_errors=True)
    else:
        (audits := cache_folder() / "audits").mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=audits))
    audit = AuditRun(folder)
    audit.write(Status(state="starting"))
    audit.write_config(f"{run.id if run else file.name}-audit", config)
    launch.spawn_worker(audit)
    return audit


def _same(first: AuditConfig, second: AuditConfig) -> bool:
    aside = {"device": None, "model": None}
    return first.settings() | aside == second.settings() | aside
