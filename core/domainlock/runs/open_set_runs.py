"""A vendor's run and a client's."""

import filecmp
import shutil
from pathlib import Path
from typing import Any

from domainlock.errors import RunError
from domainlock.evaluation.open_set import OpenSetPoint, OpenSetResult, OpenSetSetup
from domainlock.evaluation.training_charts import score_figure
from domainlock.pipelines.callback import Callback
from domainlock.pipelines.open_set.config import AdaptConfig, InheritConfig
from domainlock.runs.status import Reporter
from domainlock.runs.stored import file_called
from domainlock.runs.training_run import TrainingRun
from domainlock.storage import atomic_file


class OpenSetRun(TrainingRun):
    page = "adapt"

    setup: OpenSetSetup | None
    points: list[OpenSetPoint]
    result: OpenSetResult

    def figure(self, setup: OpenSetSetup) -> Any:
        return score_figure(setup, self.points)


class VendorRun(OpenSetRun):
    kind, network_names = "inherit", {"before": "Pre-trained", "after": "Inheritable"}
    next_command = "Adapt it with: domainlock adapt {} --target DOMAIN"

    config: InheritConfig

    def pipeline(self, config: InheritConfig, recorder: Callback) -> Any:
        from domainlock.pipelines.open_set.inherit import run_inherit

        return run_inherit(config, recorder)


class ClientRun(OpenSetRun):
    kind, network_names = "adapt", {"before": "Vendor's", "after": "Adapted"}
    scored_on = "the unlabelled images that it adapted to"

    config: AdaptConfig
    answers_file: Path = file_called("answers.csv")
    vendor_file: Path = file_called("vendor.safetensors")  # Its own copy of the vendor's model, until it finishes.

    def remarks(self) -> list[str]:
        if self.finished and self.setup and (found := self.setup.inheritability):
            return [f"Model inheritability: {found.model:.2f}. Answers: {self.answers_file}"]
        return super().remarks()

    def keep_vendor(self) -> None:
        """Once it has begun, a client goes on with the model that it began with, whatever becomes of the vendor."""
        if self.vendor_file.exists() and self.setup:
            return
        try:
            if not (file := Path(self.config.vendor)).is_file():
                _, file = (vendor := VendorRun(file)).result, vendor.model_file
            with file.open("rb") as model, atomic_file(self.vendor_file) as copy:
                shutil.copyfileobj(model, copy)
        except RunError:
            if not self.vendor_file.exists():
                raise

    def work(self, reporter: Reporter) -> None:
        if (vendor := VendorRun(Path(self.config.vendor))).status.active and not self.vendor_file.exists():
            reporter.begin("Waiting for the vendor's run to end", "queued")
            vendor.wait(lambda _: reporter.stop_if_asked())
        self.keep_vendor()
        super().work(reporter)

    def pipeline(self, config: AdaptConfig, recorder: Callback) -> Any:
        """Source images join the map only if the vendor's whole run is at hand. Adapting never reads them."""
        from domainlock.pipelines.map.sample import MapSample
        from domainlock.pipelines.open_set.adapt import run_adapt

        vendor = VendorRun(Path(config.vendor))
        file = vendor.model_file if vendor.path.is_dir() else vendor.path
        is_same = file.is_file() and filecmp.cmp(file, self.vendor_file, shallow=False)
        source = MapSample.load(vendor.map_file) if is_same and vendor.map_file.exists() else None
        config = config.model_copy(update={"vendor": str(file if is_same else self.vendor_file)})
        return run_adapt(config, recorder, source)

    def tidy_up(self) -> None:
        super().tidy_up()
        self.vendor_file.unlink()
