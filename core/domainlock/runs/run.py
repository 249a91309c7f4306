"""A run's folder: the only channel between its worker and whoever watches."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel

from domainlock.errors import RunError
from domainlock.runs.config import RunConfig
from domainlock.runs.records import Name, Status
from domainlock.storage import Record, write_atomically

FORMAT = 3
CONFIG_FILE = "config.json"
OWN_FILES = (
    CONFIG_FILE, "status.json", "setup.json", "result.json", "name.json", "metrics.jsonl", "sample-weights.json",
    "called-unknown.json", "answers.csv", "worker.log", "worker.lock", "map.lock", "map.started", "stop",
    "split.npz", "audit.lock", "reserve", "checkpoint-[0-9]*.safetensors",
    *(f"{name}.safetensors" for name in ("model", "baseline", "gallery", "atlas", "umap", "vendor")),
)  # fmt: skip
_SECONDS_TO_START = 30
# What runs did before format 3 made these settings.
_FORMAT_2_SETTINGS = {"split_by_group": False, "balance_classes": False}

ConfigT = TypeVar("ConfigT", bound=RunConfig)
SetupT = TypeVar("SetupT", bound=Record)
PointT = TypeVar("PointT", bound=BaseModel)
ResultT = TypeVar("ResultT", bound=Record)
RecordT = TypeVar("RecordT", bound=Record)


@dataclass(frozen=True)
class Run(Generic[ConfigT, SetupT, PointT, ResultT]):
    """A subclass for each kind of run names the types of its records: see `kinds.py`."""

    config_type: ClassVar[Any]
    setup_type: ClassVar[Any]
    point_type: ClassVar[Any]
    result_type: ClassVar[Any]

    path: Path
    _remembered: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    @property
    def model_file(self) -> Path:
        return self.path / "model.safetensors"

    @property
    def baseline_file(self) -> Path:
        return self.path / "baseline.safetensors"

    @property
    def gallery_file(self) -> Path:
        return self.path / "gallery.safetensors"

    @property
    def atlas_file(self) -> Path:
        return self.path / "atlas.safetensors"

    @property
    def umap_file(self) -> Path:
        return self.path / "umap.safetensors"

    @property
    def split_file(self) -> Path:
        return self.path / "split.npz"

    @property
    def checkpoint_files(self) -> list[Path]:
        """In the order of their stages."""
        return sorted(self.path.glob("checkpoint-[0-9]*.safetensors"), key=lambda file: (len(file.name), file.name))

    def checkpoint_file(self, first_step: int) -> Path:
        """Each stage of training has its own."""
        return self.path / f"checkpoint-{first_step}.safetensors"

    @property
    def metrics_file(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def log_file(self) -> Path:
        return self.path / "worker.log"

    @property
    def stop_file(self) -> Path:
        return self.path / "stop"

    @property
    def id(self) -> str:
        return str(self._header["id"])

    @property
    def kind(self) -> str:
        return str(self._header["kind"])

    @property
    def created(self) -> float:
        return float(self._header["created"])

    @cached_property
    def config(self) -> ConfigT:
        implied = _FORMAT_2_SETTINGS if self._header["format"] < 3 and self.kind != "audit" else {}
        implied = {key: value for key, value in implied.items() if key in self.config_type.model_fields}
        return self.config_type.from_settings(implied | self._header["settings"])

    @property
    def reference(self) -> str:
        """What to call it in a command."""
        return self.id

    @property
    def is_gone(self) -> bool:
        """Whether its folder was moved or deleted since it was opened. Another run may lie there by now."""
        try:
            return Run(self.path).id != self.id
        except RunError:
            return True

    @cached_property
    def title(self) -> str:
        return f"{self.config.method.title}: {self.config.title}"

    @property
    def name(self) -> str | None:
        """The one that the user gave it."""
        return (self.read(Name) or Name()).name

    @property
    def setup(self) -> SetupT | None:
        return self.read(self.setup_type)

    @property
    def result(self) -> ResultT:
        """Raises RunError, with the reason, unless the run has finished."""
        status = self.status
        if status.state == "failed":
            raise RunError(f"Run {self.id} failed. {status.cause}")
        if status.state != "finished":
            advice = "" if status.active else f" Go on with: domainlock resume {self.reference}"
            raise RunError(f"Run {self.id} is {status.state}, and has no model yet.{advice}")
        result = self.read(self.result_type)
        if result is None:
            raise RunError(f"The result of run {self.id} is missing or damaged.")
        return result

    @property
    def status(self) -> Status:
        if self.is_gone:
            return Status(state="failed", cause="Its folder was moved or deleted.")
        status = self.read(Status)
        if status is not None and not status.active:
            return status
        try:
            with self.claim() as idle:
                # Read again: the worker may have ended in between.
                return self.status_without_worker() if idle else status or Status(state="running")
        except OSError:  # The folder is read-only, so its lock cannot be tried.
            return status if status and status.writer_lives() else self.status_without_worker()

    @property
    def finished(self) -> bool:
        """A run that has finished stays so, which spares long lists the reading."""
        if not self._remembered.get("finished"):
            self._remembered["finished"] = self.status.state == "finished"
        return self._remembered["finished"]

    @property
    def standing(self) -> str:
        """For lists: the verdicts if there are any, and otherwise the state."""
        return "finished" if self.finished else self.status.state

    @property
    def points(self) -> list[PointT]:
        lines = self.metrics_file.read_bytes().split(b"\n") if self.metrics_file.exists() else [b""]
        points = []
        for line in lines[:-1]:  # The last is empty, or still being written.
            try:
                points.append(self.point_type.model_validate_json(line))
            except ValueError:  # Cut off by a crash.
                break
        return points

    def stop(self) -> None:
        """Ask the worker to save a checkpoint and end."""
        if self.status.active:
            self.stop_file.touch()

    @contextmanager
    def claim(self, patience: float = 0) -> Iterator[bool]:
        """Hold the run's lock, if it is free. A worker holds it for life; the system frees it at death."""
        lock = FileLock(self.path / "worker.lock")
        try:
            lock.acquire(timeout=patience)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    def status_without_worker(self) -> Status:
        """The status, for a caller that holds the claim, and so knows that no worker is alive."""
        status = self.read(Status)
        if status is None:
            return Status(state="failed", cause="Its status file is missing or damaged.")
        if not status.active or (status.state == "starting" and time.time() - status.written < _SECONDS_TO_START):
            return status
        if status.state == "starting":
            cause = f"The worker did not start. See {self.log_file.name} in the run's folder."
        elif status.short_of_memory:
            cause = "The worker was killed while memory was running out. Lower batch_size or image_size."
        else:
            cause = "The worker was killed: by someone, by a shutdown, or by the system for lack of memory."
        return status.model_copy(update={"state": "failed", "cause": cause})

    def write(self, record: Record, *, durable: bool = True) -> None:
        write_atomically(self.path / record.file_name, record.model_dump_json().encode(), durable=durable)

    def write_config(self, run_id: str, config: RunConfig) -> None:
        header = {
            "format": FORMAT,
            "kind": config.kind,
            "id": run_id,
            "created": time.time(),
            "settings": config.settings(),
        }
        write_atomically(self.path / CONFIG_FILE, json.dumps(header, indent=2).encode())
        vars(self)["_header"] = header

    def append_point(self, point: PointT) -> None:
        with self.metrics_file.open("a", encoding="utf-8") as file:
            file.write(point.model_dump_json() + "\n")

    def rewrite_points(self, points: list[PointT]) -> None:
        write_atomically(self.metrics_file, "".join(point.model_dump_json() + "\n" for point in points).encode())

    def read(self, kind: type[RecordT]) -> RecordT | None:
        try:
            return kind.model_validate_json((self.path / kind.file_name).read_bytes())
        except (OSError, ValueError):
            return None

    @cached_property
    def _header(self) -> dict[str, Any]:
        try:
            header = json.loads((self.path / CONFIG_FILE).read_bytes())
            if header["format"] > FORMAT:
                raise RunError(f"{self.path} was written by a newer DomainLock. Upgrade to open it.")
            return {key: header[key] for key in ("format", "kind", "id", "created", "settings")}
        except (OSError, ValueError, KeyError, TypeError):
            raise RunError(f"{self.path} is not a run folder, or its {CONFIG_FILE} is damaged.") from None
