"""An audit lives in a folder inside the run that it examines. It replaces the one before only when it has finished."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from domainlock.errors import RunError
from domainlock.runs import launch
from domainlock.runs.audit.config import AuditConfig
from domainlock.runs.catalogue import find_run, is_recorded, model_file_of
from domainlock.runs.kinds import AuditRun, ImportedRun, LockRun
from domainlock.runs.records import Status
from domainlock.storage import cache_folder


def start_audit(reference: str | os.PathLike[str], given: Mapping[str, Any], again: bool = False) -> AuditRun:
    """An audit with the same settings is returned as it is, or resumed, unless `again`."""
    file = model_file_of(reference).resolve()
    asked = {key: value for key, value in given.items() if value is not None}
    run = None if Path(reference).expanduser().is_file() else find_run(reference)
    if run is None or isinstance(run, ImportedRun):
        return _start(
            _scratch_folder(), run.id if run else file.name, AuditConfig.from_settings(asked | {"model": file})
        )
    if not isinstance(run, LockRun):
        raise RunError(f"Run {run.id} is not a locking run, so there is no lock to audit.")
    own = run.config
    usual: dict[str, Any] = {
        "source": own.source,
        "unauthorized": own.locations[len(own.source) :],
        "rename": own.rename,
    }
    usual |= {"seed": own.seed, "mixed_precision": own.mixed_precision}
    config = AuditConfig.from_settings(usual | asked | {"model": run.path})
    if not again and (earlier := _earlier(run, config.located() if asked else None)):
        if not earlier.status.active and not earlier.finished:
            launch.resume(earlier)
        return earlier
    if is_recorded(run):
        return _start(_scratch_folder(), run.id, config)
    with FileLock(run.path / "audit.lock"):
        if (latest := run.latest_audit) and latest.status.active:
            raise RunError(f"Run {run.id} is being audited already.")
        return _start(run.attempt_folder, run.id, config)


def _earlier(run: LockRun, config: AuditConfig | None) -> AuditRun | None:
    """Without a config any will do, but for one that failed: its settings may be the cause."""
    aside = {"device": None, "model": None}
    for audit in filter(None, (run.audit, run.latest_audit)):
        if config is None and audit.status.state != "failed":
            return audit
        same = config is not None and audit.config.settings() | aside == config.settings() | aside
        if same and (audit.finished or (config is not None and audit.config.device == config.device)):
            return audit
    return None


def _scratch_folder() -> Path:
    (audits := cache_folder() / "audits").mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(dir=audits))


def _start(folder: Path, audited: str, config: AuditConfig) -> AuditRun:
    config, audit = config.located(), AuditRun(folder)
    if folder.exists():
        with audit.claim(patience=10):  # The last attempt's worker may still be tidying up.
            pass
        shutil.rmtree(folder)
    audit.write(Status(state="starting"))
    audit.write_config(f"{audited}-audit", config)
    launch.spawn_worker(audit)
    return audit
