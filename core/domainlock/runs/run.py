"""A pipeline with a folder and a worker around it."""

import html
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, get_args, get_type_hints

from domainlock.errors import RunError
from domainlock.pipelines.config import Config
from domainlock.pipelines.plugins import Code
from domainlock.runs.job import Job
from domainlock.runs.queue import turn
from domainlock.runs.status import Reporter, Status
from domainlock.runs.stored import Stored
from domainlock.runs.tuning import tune_process
from domainlock.storage import Record
from domainlock.tabular import TableRows, Tabular

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from domainlock.deciding.model import LockedModel
    from domainlock.runs.recorder import Recorder

# What runs did before format 3 made these settings.
_FORMAT_2_SETTINGS = {"split_by_group": False, "balance_classes": False}


class Run(Stored, Job, Tabular):
    """A kind of run is one subclass. It annotates `config`, `setup`, `points` and `result`, and has a `pipeline`."""

    verdicts: tuple[str, ...] = ()

    def pipeline(self, config: Any, recorder: Recorder) -> tuple[LockedModel | None, Record]:
        raise NotImplementedError

    def plot(self) -> Figure:
        """Its live measurements so far, as a Plotly figure."""
        if (setup := self.setup) is None:
            raise RunError(f"Run {self.id} has measured nothing yet.")
        return self.figure(setup)

    def figure(self, setup: Any) -> Figure:
        raise NotImplementedError

    @classmethod
    @cache
    def type_of(cls, record: str) -> Any:
        hint = get_type_hints(cls)[record]
        return (get_args(hint) or [hint])[0]

    @cached_property
    def config(self) -> Any:
        """A plug-in is only described in it, and need not be there."""
        return self.type_of("config").from_settings(self.stored_settings(), self.header["plugins"])

    @property
    def setup(self) -> Any:
        return self.read(self.type_of("setup"))

    @property
    def points(self) -> list[Any]:
        lines = self.metrics_file.read_bytes().split(b"\n") if self.metrics_file.exists() else [b""]
        points, kind = [], self.type_of("points")
        with suppress(ValueError):  # A line was cut off by a crash.
            for line in lines[:-1]:  # The last is empty, or still being written.
                points.append(kind.model_validate_json(line))
        return points

    @property
    def result(self) -> Any:
        """Raises RunError, with the reason, unless the run has finished."""
        return self.read_result()

    @property
    def status(self) -> Status:
        return Status(state="failed", cause="Its folder was moved or deleted.") if self.is_gone else super().status

    @property
    def finished(self) -> bool:
        """A run that has finished stays so, which spares long lists the reading."""
        vars(self)["has_finished"] = finished = vars(self).get("has_finished") or self.status.state == "finished"
        return finished

    @property
    def is_active(self) -> bool:
        return not self.finished and self.status.active

    @property
    def is_busy(self) -> bool:
        """Whether any worker needs its folder."""
        return self.is_active

    @property
    def standing(self) -> str:
        """For lists: the verdicts if there are any, and otherwise the state."""
        return "finished" if self.finished else self.status.state

    @property
    def reference(self) -> str:
        """What to call it in a command."""
        return self.id

    @property
    def locations(self) -> list[str]:
        """The domains that it needs, to be resumed or repeated."""
        return self.config.locations

    def stored_settings(self) -> dict[str, Any]:
        implied = _FORMAT_2_SETTINGS.keys() & self.type_of("config").model_fields if self.header["format"] < 3 else ()
        return {key: _FORMAT_2_SETTINGS[key] for key in implied} | self.header["settings"]

    def read_result(self, kind: Any = None) -> Any:
        status = self.status
        if status.state == "failed":
            raise RunError(f"Run {self.id} failed. {status.cause}")
        if status.state != "finished":
            advice = "" if status.active else f" Go on with: domainlock resume {self.reference}"
            raise RunError(f"Run {self.id} is {status.state}, and has no model yet.{advice}")
        if (result := self.read(kind or self.type_of("result"))) is None:
            raise RunError(f"The result of run {self.id} is missing or damaged.")
        return result

    def write_config(self, run_id: str, config: Config) -> None:
        self.write_header(run_id, config.settings(), config.plugin_notes())

    def resume(self) -> None:
        """Go on with a stopped or failed run, from its last checkpoint."""
        if self.is_gone:
            raise RunError(f"Run {self.id} was moved or deleted.")
        if (status := self.status).active or status.state == "finished":
            raise RunError(f"Run {self.id} is {status.state}, so there is nothing to resume.")
        self.start()

    def rows(self) -> TableRows:
        return self.result.rows()

    def table(self) -> TableRows:
        return self.result.table() if self.finished else []

    def remarks(self) -> list[str]:
        return self.result.remarks() if self.finished else [self.status.cause or f"It is {self.status.state}."]

    def _repr_html_(self) -> str:
        return f"<p><b>{html.escape(self.title)}</b> ({html.escape(self.id)})</p>{super()._repr_html_()}"

    def plugins(self) -> Sequence[Code]:
        return [*(() if "backbone" in dict(self.config) else super().plugins()), *self.config.plugins().values()]

    def configure_process(self) -> None:
        tune_process()

    def recorder(self, reporter: Reporter) -> Recorder:
        from domainlock.runs.recorder import Recorder

        return Recorder.from_checkpoints(self, reporter, self.type_of("setup"), self.points)

    def work(self, reporter: Reporter) -> None:
        # Imported only now, so that the run's lock is held during the second that torch takes to load.
        from domainlock.models.device import Device

        config = self.type_of("config").from_settings(self.stored_settings())
        with turn(str(Device.choose(config.device).where), reporter):
            model, result = self.pipeline(config, self.recorder(reporter))
        if model:
            model.save(self.model_file)
        self.write(result)

    def tidy_up(self) -> None:
        for file in self.checkpoint_files:
            file.unlink()
