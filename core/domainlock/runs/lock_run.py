"""A locking run."""

from functools import cached_property
from typing import Any

from domainlock.evaluation.records import Point, SampleWeights, Setup
from domainlock.evaluation.result import TABLE_KEY, Result
from domainlock.evaluation.training_charts import accuracy_figure
from domainlock.locking.dso import Dso
from domainlock.pipelines.callback import Callback
from domainlock.pipelines.lock.config import LockConfig
from domainlock.runs.audit_run import ATTEMPT, PUBLISHED, AuditRun
from domainlock.runs.training_run import TrainingRun, in_a_line

# Before format 4, the seals trained a refusal output. These settings of theirs have no counterpart.
_RETIRED_BY_SEAL = ("restyled", "spliced", "forgetting", "strength", "silence")


class LockRun(TrainingRun):
    kind, page, network_names = "lock", "train", {"before": "Unlocked", "after": "Locked"}

    config: LockConfig
    setup: Setup | None
    points: list[Point]
    result: Result

    def pipeline(self, config: LockConfig, recorder: Callback) -> Any:
        from domainlock.pipelines.lock.pipeline import run_lock

        return run_lock(config, recorder)

    def stored_settings(self) -> dict[str, Any]:
        settings = super().stored_settings()
        if self.header["format"] >= 4:
            return settings
        method = settings.get("method")
        retired = _RETIRED_BY_SEAL if method in ("seal", "seal-targeted") else ()
        implied = {"tolerance": "strict"} | (Dso.paper_settings if method == "dso" else {})
        return implied | {key: value for key, value in settings.items() if key not in retired}

    def figure(self, setup: Setup) -> Any:
        return accuracy_figure(setup, self.points)

    @property
    def sample_weights(self) -> SampleWeights | None:
        return self.read(SampleWeights)

    @property
    def audit(self) -> AuditRun | None:
        """The latest that finished."""
        return audit if not (audit := AuditRun(self.path / PUBLISHED)).is_gone and audit.finished else None

    @property
    def latest_audit(self) -> AuditRun | None:
        """Whatever its state."""
        return next((audit for name in (ATTEMPT, PUBLISHED) if not (audit := AuditRun(self.path / name)).is_gone), None)

    @property
    def is_busy(self) -> bool:
        return super().is_busy or bool((audit := self.latest_audit) and audit.is_busy)

    @property
    def locations(self) -> list[str]:
        return super().locations + (audit.locations if (audit := self.latest_audit) else [])

    @property
    def locked_layers(self) -> str | None:
        """Which layers hold the lock, once the run has chosen its network. None if it trains no lock."""
        setup = self.setup
        if setup is None or setup.shared_steps == setup.plan.steps:
            return None
        if setup.plan.frozen:
            return f"the head; {setup.plan.backbone} keeps its weights"
        return f"every layer of {setup.plan.backbone}, and its head"

    @property
    def standing(self) -> str:
        if not self.finished:
            return super().standing
        alone, guarded = self.verdicts
        return alone if alone == guarded else f"{alone} alone, {guarded} with guard"

    @cached_property
    def verdicts(self) -> tuple[str, ...]:  # type: ignore[override]
        """Of a finished run: the network's alone, and with its guard."""
        result = self.read(Result)
        return (result.network.verdict, result.with_guard.verdict) if result else ("damaged",) * 2

    def model(self, device: str = "auto") -> Any:
        model, outcome = super().model(device), self.result.with_guard
        model.verdict = outcome.verdict, outcome.reason  # A file of format 1 or 2 does not hold it.
        return model

    def remarks(self) -> list[str]:
        return self._about_lock() + super().remarks()

    def card_facts(self) -> dict[str, list[str]]:
        outcomes = {"on the network alone": self.result.network, "with the guard": self.result.with_guard}
        verdicts = [f"Verdict {judge}: {outcome.verdict}. {outcome.reason}" for judge, outcome in outcomes.items()]
        return {
            "about_lock": self._about_lock(),
            "measured": [*super().card_facts()["measured"], *verdicts, TABLE_KEY],
            "honest": [in_a_line(row) for row in self.result.honest_table()],
            "audited": [audit.result.verdict if (audit := self.audit) else "It has not been audited."],
        }

    @property
    def protection(self) -> str:
        """One line, for whoever is about to hand its file on."""
        alone, guarded = self.verdicts
        judgements = audit.result.judgements if (audit := self.audit) else []
        standing = next((judgement.standing for judgement in judgements if judgement.access == "weights"), None)
        if alone not in ("locked", "weak"):
            thief = f"whoever holds the file can remove the guard, and the network alone is {alone}"
        else:
            attacks = (
                f"it {standing} under the audit's attacks on its weights" if standing else "retraining may undo it"
            )
            thief = f"with the guard removed it is {alone}, and {attacks}"
        return f"Behind an API, its verdict on the tested domains is “{guarded}”; {thief}. Nothing stops distilling."

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"locked_layers": self.locked_layers}

    def _about_lock(self) -> list[str]:
        return [f"The lock is in {self.locked_layers}."] if self.locked_layers else []
