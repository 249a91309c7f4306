"""An audit. That of a run lives in a folder inside it, and replaces the one before only when it has finished."""

import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Any

from domainlock.data.splits import load_splits
from domainlock.errors import DataError
from domainlock.evaluation.audit import AttackInfo, AuditResult, AuditSetup, Finding
from domainlock.evaluation.audit_charts import attack_figure
from domainlock.pipelines.audit.config import AuditConfig
from domainlock.pipelines.callback import Callback
from domainlock.runs.run import Run
from domainlock.runs.status import Reporter
from domainlock.runs.stored import open_stored
from domainlock.storage import put_in_place

PUBLISHED, ATTEMPT = "audit", "audit-attempt"  # The latest that finished, and the latest that was started.

# Audits of models that had a refusal output hold these.
_RETIRED = {
    name: AttackInfo(access="weights", title=title, effort=effort, about=about)
    for name, title, effort, about in (
        ("drop-refusal", "Drop the refusal", "", "Remove the guard, and ignore the network's own refusal output."),
        ("relabel-unguarded", "Drop it and relabel", "labelled images a class", "Relabel the answer or the runner-up."),
    )
}


class AuditRun(Run):
    """Its points are the findings of its attacks."""

    kind = "audit"

    config: AuditConfig
    points: list[Finding]

    @property
    def setup(self) -> AuditSetup | None:
        if (setup := self.read(AuditSetup)) and not setup.attacks:  # Before 0.4.0, there were only the standard ones.
            from domainlock.attacks import STANDARD

            known, tried = {attack.name: attack.info() for attack in STANDARD} | _RETIRED, self.points
            setup.attacks = {finding.probe: known[finding.probe] for finding in tried}
        return setup

    @property
    def result(self) -> AuditResult:
        return self.read_result(AuditResult).model_copy(update={"setup": self.setup, "findings": self.points})

    @property
    def title(self) -> str:
        return f"Audit: {self.config.title}"

    @property
    def reference(self) -> str:
        return shlex.quote(str(self.path))

    def stored_settings(self) -> dict[str, Any]:
        unused = ("method", "refusal_rate", "split_by_group")  # Stored before 0.4.0.
        return {key: value for key, value in self.header["settings"].items() if key not in unused}

    def figure(self, setup: AuditSetup) -> Any:
        return attack_figure(setup, self.points)

    def recorder(self, reporter: Reporter) -> Any:
        from domainlock.runs.recorder import Recorder

        return Recorder(self, reporter, self.setup, self.points)

    def pipeline(self, config: AuditConfig, recorder: Callback) -> tuple[None, AuditResult]:
        from domainlock.models.tensor_file import read_tensors
        from domainlock.pipelines.audit.images import Origin
        from domainlock.pipelines.audit.pipeline import run_audit

        # An audit that lies in its run follows it when it is moved.
        model, origin = self.path.parent if self.path.name in (PUBLISHED, ATTEMPT) else Path(config.model), None
        if model.is_dir():
            lock: Any = open_stored(model)
            if lock.setup is None:
                raise DataError(f"The setup.json of run {lock.id} is damaged, so its images cannot be checked.")
            baseline, model = read_tensors(lock.baseline_file)[0], lock.model_file
            origin = Origin(lock.id, lock.config, lock.setup, load_splits(lock.split_file), baseline)
        return None, run_audit(config.model_copy(update={"model": str(model)}), recorder, origin)[1]

    def work(self, reporter: Reporter) -> None:
        """A finished attempt takes the place of its run's audit. Whoever follows the attempt can go on reading it."""
        super().work(reporter)
        if self.path.name == ATTEMPT:
            with tempfile.TemporaryDirectory(prefix=".", dir=self.path.parent) as scratch:
                draft = shutil.copytree(self.path, Path(scratch, "new"), ignore=shutil.ignore_patterns("reserve"))
                AuditRun(draft).write(self.status.model_copy(update={"state": "finished"}))
                put_in_place(draft, self.path.with_name(PUBLISHED))
