"""The one worker protocol, for runs and sweeps. A job's folder is the only channel to whoever watches."""

import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from domainlock.errors import RunError
from domainlock.models.architecture import OWN_MODULES
from domainlock.pipelines.plugins import Code, code_of
from domainlock.progress import progress_bar
from domainlock.runs.status import Reporter, Status
from domainlock.storage import Folder

_SECONDS_TO_START = 30


class Job(Folder):
    def work(self, reporter: Reporter) -> None:
        """What its worker does."""
        raise NotImplementedError

    def configure_process(self) -> None:
        """In its worker, before torch loads."""

    def tidy_up(self) -> None:
        """In its worker, once it has finished."""

    def plugins(self) -> Sequence[Code]:
        """What its worker needs that is not built in. Only a model file knows its backbone, so all of those go."""
        return [code for module in OWN_MODULES.values() if (code := code_of(module))]

    @property
    def log_file(self) -> Path:
        return self.path / "worker.log"

    @property
    def stop_file(self) -> Path:
        return self.path / "stop"

    @property
    def status(self) -> Status:
        status = self.read(Status)
        if status is not None and not status.active:
            return status
        try:
            with self.claim() as idle:
                # Read again: the worker may have ended in between.
                return self.status_without_worker() if idle else status or Status(state="running")
        except OSError:  # The folder is read-only, so its lock cannot be tried.
            return status if status and status.writer_lives() else self.status_without_worker()

    def start(self) -> None:
        """Or start it again, unless it is under way."""
        plugins = self.plugins()
        # A worker that has just written its last status may need a moment to end.
        with self.claim(patience=0 if self.status.active else 5) as idle:
            if not idle or (status := self.status_without_worker()).active:
                return
            try:
                self.stop_file.unlink(missing_ok=True)
                self.write(Status(state="starting", seconds_spent=status.seconds_spent, notes=status.notes))
            except OSError as error:
                raise RunError(f"Cannot write to {self.path}: {error.strerror}.") from None
        self.spawn(plugins)

    def spawn(self, plugins: Sequence[Code]) -> None:
        command = [sys.executable, "-P", "-m", "domainlock.runs.worker", type(self).__name__, str(self.path)]
        with self.log_file.open("ab") as log:
            # In a session of its own, the worker outlives the server or terminal that started it.
            worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True)
        assert worker.stdin is not None
        with suppress(BrokenPipeError), worker.stdin:  # Its status will say that it did not start.
            pickle.dump(plugins, worker.stdin)
        threading.Thread(target=worker.wait, daemon=True).start()  # Or it would linger as a zombie.

    def stop(self) -> None:
        """Ask the worker to keep its progress, and end."""
        if self.status.active:
            self.stop_file.touch()

    def wait(self, watch: Callable[[Status], None] = lambda _: None) -> Status:
        """Until it ends. Ctrl-C stops it, with its progress kept."""
        try:
            while (status := self.status).active:
                watch(status)
                time.sleep(0.1)
        except KeyboardInterrupt:
            self.stop()
            while self.status.active:
                time.sleep(0.1)
            raise
        return status

    def follow(self) -> Status:
        """Wait, with a progress bar."""
        with progress_bar() as bar:
            return self.wait(lambda status: bar(status.activity, status.done, status.total, status.detail()))

    @contextmanager
    def claim(self, patience: float = 0) -> Iterator[bool]:
        """Hold the job's lock, if it is free. A worker holds it for life; the system frees it at death."""
        lock = FileLock(self.path / "worker.lock")
        with suppress(Timeout):
            lock.acquire(timeout=patience)
        try:
            yield lock.is_locked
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
