"""Starting an audit, or finding the one that was asked for."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from domainlock.errors import RunError
from domainlock.pipelines.audit.config import AuditConfig
from domainlock.runs.audit_run import ATTEMPT, AuditRun
from domainlock.runs.catalogue import find_run, is_recorded, model_file_of
from domainlock.runs.lock_run import LockRun
from domainlock.runs.status import Status
from domainlock.runs.stored import ImportedModel
from domainlock.storage import cache_folder


def start_audit(reference: str | os.PathLike[str], asked: Mapping[str, Any], again: bool = False) -> AuditRun:
    """An audit with the same settings and plug-ins is returned as it is, or resumed, unless `again`."""
    file = model_file_of(reference).resolve()
    if Path(reference).expanduser().is_file() or isinstance(find_run(reference), ImportedModel):
        config = AuditConfig.from_settings({**asked, "model": file})
        return _start(_scratch_folder(), Path(reference).name, config.located())
    own = (run := find_run(reference, LockRun, "a locking run, so there is no lock to audit")).config
    usual = own.model_dump(include={"source", "rename", "seed", "mixed_precision"})
    usual["unauthorized"] = own.locations[len(own.source) :]
    config = AuditConfig.from_settings({**usual, **asked, "model": run.path})
    if not again and (earlier := _earlier(run, config.located() if asked or config.plugins() else None)):
        if not earlier.finished:
            earlier.start()
        return earlier
    if is_recorded(run):
        return _start(_scratch_folder(), run.id, config.located())
    with FileLock(run.path / "audit.lock"):
        if run.is_busy:
            raise RunError(f"Run {run.id} is being audited already.")
        return _start(run.path / ATTEMPT, run.id, config.located())


def _earlier(run: LockRun, config: AuditConfig | None) -> AuditRun | None:
    """Without a config any whole one will do, but for one that failed: its settings may be the cause."""
    for audit in filter(None, (run.audit, run.latest_audit)):
        if config is None:
            is_wanted = audit.status.state != "failed" and not (audit.setup and audit.setup.is_partial)
        else:
            aside = dict.fromkeys(("model", "device") if audit.finished else ("model",))
            is_wanted = audit.config.settings() | aside == config.settings() | aside
            is_wanted &= audit.header["plugins"] == config.plugin_notes()
        if is_wanted:
            return audit
    return None


def _scratch_folder() -> Path:
    (audits := cache_folder() / "audits").mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(dir=audits))


def _start(folder: Path, audited: str, config: AuditConfig) -> AuditRun:
    audit = AuditRun(folder)
    with audit.claim(patience=10):  # The last attempt's worker may still be tidying up.
        pass
    shutil.rmtree(folder)
    audit.write(Status(state="starting"))
    audit.write_config(f"{audited}-audit", config)
    audit.spawn(audit.plugins())
    return audit
