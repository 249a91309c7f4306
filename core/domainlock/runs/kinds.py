"""The kinds of run, and the records that each keeps."""

import shlex
import shutil
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Generic

from domainlock.analysis.audit.findings import AuditResult, AuditSetup, Finding
from domainlock.analysis.result import Result
from domainlock.errors import RunError
from domainlock.runs.audit.config import AuditConfig
from domainlock.runs.imported import ImportConfig, ImportedModel
from domainlock.runs.lock.config import LockConfig
from domainlock.runs.open_set.config import AdaptConfig, InheritConfig
from domainlock.runs.open_set.records import OpenSetPoint, OpenSetResult, OpenSetSetup
from domainlock.runs.records import Point, SampleWeights, Setup
from domainlock.runs.run import ConfigT, Run

AUDIT_FOLDERS = ("audit", "audit-attempt")  # The latest that finished, and the latest that was started.


class AuditRun(Run[AuditConfig, AuditSetup, Finding, AuditResult]):
    """Its points are the findings of its probes."""

    config_type, setup_type, point_type, result_type = AuditConfig, AuditSetup, Finding, AuditResult

    @property
    def reference(self) -> str:
        return shlex.quote(str(self.path))

    @property
    def audited(self) -> Path:
        """A model file, or a run's folder. An audit that lies in its run follows it when it is moved."""
        return self.path.parent if self.path.name in AUDIT_FOLDERS else Path(self.config.model)

    def publish(self) -> None:
        """A finished attempt takes the place of its run's audit. Whoever follows the attempt can go on reading it."""
        if self.path != (lock := LockRun(self.audited)).attempt_folder:
            return
        with tempfile.TemporaryDirectory(prefix=".", dir=lock.path) as scratch:
            draft = AuditRun(shutil.copytree(self.path, Path(scratch, "new"), ignore=shutil.ignore_patterns("reserve")))
            draft.write(self.status.model_copy(update={"state": "finished"}))
            if lock.audit_folder.exists():
                lock.audit_folder.rename(Path(scratch, "old"))
            draft.path.rename(lock.audit_folder)


class LockRun(Run[LockConfig, Setup, Point, Result]):
    config_type, setup_type, point_type, result_type = LockConfig, Setup, Point, Result

    @property
    def sample_weights(self) -> SampleWeights | None:
        return self.read(SampleWeights)

    @property
    def audit_folder(self) -> Path:
        return self.path / AUDIT_FOLDERS[0]

    @property
    def attempt_folder(self) -> Path:
        return self.path / AUDIT_FOLDERS[1]

    @property
    def audit(self) -> AuditRun | None:
        """The latest that finished."""
        return audit if (audit := _audit_in(self.audit_folder)) and audit.finished else None

    @property
    def latest_audit(self) -> AuditRun | None:
        """Whatever its state."""
        return _audit_in(self.attempt_folder) or _audit_in(self.audit_folder)

    @property
    def locked_layers(self) -> str | None:
        """Which layers hold the lock, once the run has chosen its network. None if it trains no lock."""
        setup = self.setup
        if setup is None or setup.shared_steps == setup.plan.steps:
            return None
        if setup.plan.frozen:
            return f"the head's two layers; {setup.plan.backbone} keeps its weights"
        return f"every layer of {setup.plan.backbone}, and its head"

    @property
    def standing(self) -> str:
        if not self.finished:
            return super().standing
        alone, guarded = self.verdicts
        return alone if alone == guarded else f"{alone} alone, {guarded} with guard"

    @cached_property
    def verdicts(self) -> tuple[str, str]:
        """Of a finished run: the network's alone, and with its guard."""
        return (
            (result.network.verdict, result.with_guard.verdict) if (result := self.read(Result)) else ("damaged",) * 2
        )


class OpenSetRun(Run[ConfigT, OpenSetSetup, OpenSetPoint, OpenSetResult], Generic[ConfigT]):
    setup_type, point_type, result_type = OpenSetSetup, OpenSetPoint, OpenSetResult


class VendorRun(OpenSetRun[InheritConfig]):
    config_type = InheritConfig


class ClientRun(OpenSetRun[AdaptConfig]):
    config_type = AdaptConfig

    @property
    def answers_file(self) -> Path:
        return self.path / "answers.csv"

    @property
    def vendor_file(self) -> Path:
        """Its own copy of the vendor's model, until it finishes."""
        return self.path / "vendor.safetensors"


class ImportedRun(Run[ImportConfig, Setup, Point, ImportedModel]):
    """A model file that was made elsewhere. It has no set-up, points or images."""

    config_type, setup_type, point_type, result_type = ImportConfig, Setup, Point, ImportedModel

    @property
    def standing(self) -> str:
        return "imported"


KINDS: dict[str, type[Run]] = {
    kind.config_type.kind: kind for kind in (LockRun, VendorRun, ClientRun, ImportedRun, AuditRun)
}


def _audit_in(folder: Path) -> AuditRun | None:
    return None if (audit := AuditRun(folder)).is_gone else audit


def open_run(path: Path) -> Run:
    kind = KINDS.get(Run(path).kind)
    if kind is None:
        raise RunError(f"{path} is a kind of run that only a newer DomainLock knows. Upgrade to open it.")
    run = kind(path)
    _ = run.config
    return run
