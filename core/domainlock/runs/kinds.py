"""The kinds of run, and the records that each keeps."""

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
from domainlock.runs.run import CONFIG_FILE, ConfigT, Run


class AuditRun(Run[AuditConfig, AuditSetup, Finding, AuditResult]):
    """Its points are the findings of its probes."""

    config_type, setup_type, point_type, result_type = AuditConfig, AuditSetup, Finding, AuditResult


class LockRun(Run[LockConfig, Setup, Point, Result]):
    config_type, setup_type, point_type, result_type = LockConfig, Setup, Point, Result

    @property
    def sample_weights(self) -> SampleWeights | None:
        return self.read(SampleWeights)

    @property
    def audit_folder(self) -> Path:
        return self.path / "audit"

    @property
    def audit(self) -> AuditRun | None:
        return AuditRun(self.audit_folder) if (self.audit_folder / CONFIG_FILE).exists() else None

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
        return self._verdict if self.finished else super().standing

    @cached_property
    def _verdict(self) -> str:
        return result.network.verdict if (result := self.read(Result)) else "damaged"


class OpenSetRun(Run[ConfigT, OpenSetSetup, OpenSetPoint, OpenSetResult], Generic[ConfigT]):
    setup_type, point_type, result_type = OpenSetSetup, OpenSetPoint, OpenSetResult


class VendorRun(OpenSetRun[InheritConfig]):
    config_type = InheritConfig


class ClientRun(OpenSetRun[AdaptConfig]):
    config_type = AdaptConfig

    @property
    def answers_file(self) -> Path:
        return self.path / "answers.csv"


class ImportedRun(Run[ImportConfig, Setup, Point, ImportedModel]):
    """A model file that was made elsewhere. It has no set-up, points or images."""

    config_type, setup_type, point_type, result_type = ImportConfig, Setup, Point, ImportedModel

    @property
    def standing(self) -> str:
        return "imported"


KINDS: dict[str, type[Run]] = {
    kind.config_type.kind: kind for kind in (LockRun, VendorRun, ClientRun, ImportedRun, AuditRun)
}


def open_run(path: Path) -> Run:
    kind = KINDS.get(Run(path).kind)
    if kind is None:
        raise RunError(f"{path} is a kind of run that only a newer DomainLock knows. Upgrade to open it.")
    run = kind(path)
    _ = run.config
    return run
