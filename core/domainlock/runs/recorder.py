"""The callback that writes a pipeline's progress into its run's folder, and lets it go on from there."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

from domainlock.data.splits import Split, load_splits, save_splits
from domainlock.errors import DivergedError, ModelError
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.pipelines.callback import Callback
from domainlock.progress import Progress
from domainlock.runs.status import Reporter, StopRequested
from domainlock.runs.stored import Stored
from domainlock.storage import write_atomically

_DONE_AGAIN = "{}, so that part of the training was done again."
_SECONDS_BETWEEN_CHECKPOINTS = 5.0
_WORK_PER_CHECKPOINT = 50  # Train at least this many times as long as the last checkpoint took.


class Recorder(Callback):
    def __init__(self, run: Stored, reporter: Reporter, setup: Any, points: Sequence[Any]) -> None:
        self._run, self._reporter, self._splits = run, reporter, load_splits(run.split_file)
        self._setup = self.earlier_setup = setup
        self._go_on_from(points)

    @classmethod
    def from_checkpoints(cls, run: Stored, reporter: Reporter, setup_type: Any, points: Sequence[Any]) -> Self:
        """A checkpoint holds the run's set-up too, so that it vouches for itself. Those that cannot are deleted."""
        files, reached, damage = run.checkpoint_files, 0, None
        setup = run.read(setup_type) if files else None
        for file in files:
            with suppress(ModelError):
                state, header = read_tensors(file)
                # Before format 3, only setup.json says which images it was trained on.
                setup = setup_type.model_validate(header["setup"]) if "setup" in header else setup
                if setup and not damage:
                    reached = int(file.stem.partition("-")[2]) + int(state["done"])
                    continue
                damage = damage or "The file setup.json was damaged"
            reporter.note(_DONE_AGAIN.format(damage := damage or "A checkpoint was damaged"))
            file.unlink()
        # The last point is measured again, with the final figures.
        kept = [point for point in points if setup and point.step <= min(reached, setup.steps - 1)]
        return cls(run, reporter, setup, kept)

    def begin(self, activity: str) -> Progress:
        return self._reporter.begin(activity)

    def splits(self) -> dict[str, Split]:
        return self._splits

    def keep(self, item: Any) -> None:
        if item.file_name == "setup.json":
            self._setup = item
            save_splits(self._run.split_file, self._splits)
        item.save(self._run.path / item.file_name)

    def point(self, point: Any) -> None:
        if getattr(point, "step", math.inf) > self._reached:  # A stage that had ended reports its last point again.
            with self._run.metrics_file.open("a", encoding="utf-8") as file:
                file.write(point.model_dump_json() + "\n")

    def start_again(self, cause: str | None) -> None:
        for file in self._run.checkpoint_files:
            file.unlink()
        self._go_on_from([])
        if cause:
            self._reporter.note(_DONE_AGAIN.format(cause))

    @contextmanager
    def checkpoints(self, first_step: int, trainer: Any) -> Iterator[Callable[[], None]]:
        """Each stage of training has a file of its own."""
        if (file := self._run.path / f"checkpoint-{first_step}.safetensors").exists():
            trainer.load_state_dict(read_tensors(file)[0])
        due = time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS

        def save() -> None:
            nonlocal due
            began, state = time.monotonic(), trainer.state_dict()
            if not all(tensor.isfinite().all() for key, tensor in state.items() if not key.startswith("state.")):
                raise DivergedError
            write_tensors(file, state, setup=self._setup.model_dump(mode="json"))
            ended = time.monotonic()
            due = ended + max(_SECONDS_BETWEEN_CHECKPOINTS, _WORK_PER_CHECKPOINT * (ended - began))

        try:
            yield lambda: save() if time.monotonic() >= due else None
        except StopRequested:
            save()
            raise
        save()

    def _go_on_from(self, points: Sequence[Any]) -> None:
        self.earlier_points, self._reached = tuple(points), max((getattr(p, "step", 0) for p in points), default=0)
        write_atomically(self._run.metrics_file, "".join(point.model_dump_json() + "\n" for point in points).encode())
