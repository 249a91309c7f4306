"""What a visitor may see and do. Pages ask this, and never act on runs by themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from domainlock.errors import AccessError
from domainlock.pipelines.config import TrainingConfig
from domainlock.runs import deleting
from domainlock.runs.auditing import start_audit
from domainlock.runs.catalogue import WHOLE_RECORDINGS, AnyRun, list_runs, recorded_run, start_run
from domainlock.runs.job import Job
from domainlock.runs.run import Run
from domainlock.runs.stored import Name, Stored
from domainlock.runs.training_run import TrainingRun
from domainlock.serving.classroom import Classroom


@dataclass(frozen=True)
class Access:
    """Without a classroom, whoever reaches loopback is the host. Each action checks, whatever a page has drawn."""

    room: Classroom | None
    is_host: bool

    def require_host(self) -> None:
        if not self.is_host:
            raise AccessError("Only the host can do this.")

    def visible_runs(self) -> list[AnyRun]:
        """Newest first, and then the recorded ones."""
        return list(filter(self.sees, [*list_runs(), *map(recorded_run, WHOLE_RECORDINGS)]))

    def sees(self, run: Stored) -> bool:
        return self.is_host or bool(self.room and self.room.shows(run))

    def sees_images_of(self, run: Stored) -> bool:
        return self.is_host or bool(self.room and self.room.shows_images_of(run))

    def start(self, config: TrainingConfig) -> TrainingRun:
        self.require_host()
        return start_run(config)

    def resume(self, job: Job) -> None:
        """A second click may come when the run has finished already."""
        self.require_host()
        if not getattr(job, "finished", False):
            job.start()

    def stop(self, job: Job) -> None:
        self.require_host()
        job.stop()

    def audit(self, run: Run, settings: Mapping[str, Any]) -> None:
        self.require_host()
        start_audit(run, settings, again=True)

    def rename(self, run: Stored, name: str) -> None:
        self.require_host()
        run.write(Name(name=name.strip() or None))

    def delete(self, runs: Sequence[AnyRun]) -> None:
        self.require_host()
        deleting.delete_runs(runs)

    def delete_upload(self, archive: Path) -> None:
        self.require_host()
        deleting.delete_upload(archive)

    def allow(self, setting: str, is_on: bool) -> None:
        self.require_host()
        setattr(self.room, setting, is_on)

    def share(self, run: Stored, shared: bool) -> None:
        self.require_host()
        if self.room:
            (self.room.shared.add if shared else self.room.shared.discard)(run.id)
