"""A vendor's run and a client's."""

import filecmp
import shutil
from pathlib import Path
from typing import Any

from domainlock.errors import RunError, listed
from domainlock.evaluation.open_set import OpenSetPoint, OpenSetResult, OpenSetSetup
from domainlock.evaluation.training_charts import score_figure
from domainlock.pipelines.callback import Callback
from domainlock.pipelines.open_set.config import AdaptConfig, InheritConfig
from domainlock.runs.status import Reporter
from domainlock.runs.stored import file_called
from domainlock.runs.training_run import TrainingRun
from domainlock.storage import Record, atomic_file

_CLASSES_NAMED = 12


class VendorFacts(Record):
    """What a client remembers of its vendor, which may be deleted."""

    file_name = "vendor.json"

    name: str
    run: str | None = None  # Its id, unless the client had only a model file.
    settings: dict[str, Any] = {}  # noqa: RUF012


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

    def stored_settings(self) -> dict[str, Any]:
        return ({"turned_images": False} if self.header["format"] < 5 else {}) | super().stored_settings()

    def facts(self) -> VendorFacts:
        """Of a finished run."""
        settings = self.config.settings() | self.setup.plan.model_dump() if self.setup and self.setup.plan else {}
        return VendorFacts(name=self.name or self.title, run=self.id, settings=settings)

    def pipeline(self, config: InheritConfig, recorder: Callback) -> Any:
        from domainlock.pipelines.open_set.inherit import run_inherit

        return run_inherit(config, recorder)


class ClientRun(OpenSetRun):
    kind, network_names = "adapt", {"before": "Vendor's", "after": "Adapted"}
    scored_on = "the unlabelled images that it adapted to"

    config: AdaptConfig
    answers_file: Path = file_called("answers.csv")
    vendor_file: Path = file_called("vendor.safetensors")  # Its own copy of the vendor's model, until it finishes.

    @property
    def title(self) -> str:
        """It names the vendor's source, once that is known."""
        if not (source := vars(self).get("source")):
            vars(self)["source"] = source = setup.source if (setup := self.setup) else ""
        return f"{self.config.method.title}: {source}{' ' * bool(source)}{self.config.title}"

    def stored_settings(self) -> dict[str, Any]:
        return ({"keep_bonus": False} if self.header["format"] < 5 else {}) | super().stored_settings()

    @property
    def vendor(self) -> VendorFacts:
        return self.read(VendorFacts) or VendorFacts(name=Path(self.config.vendor).name)

    def remarks(self) -> list[str]:
        if not (self.finished and self.setup and (found := self.setup.inheritability)):
            return super().remarks()
        return [
            *super().remarks(),
            self.about_vendor(),
            f"Model inheritability: {found.model:.2f}. Answers: {self.answers_file}",
        ]

    def about_vendor(self) -> str:
        known = f", which knows {listed(self.setup.classes, _CLASSES_NAMED)}" if self.setup else ""
        return f"Adapted from “{self.vendor.name}”{known}."

    def card_facts(self) -> dict[str, list[str]]:
        return {"measured": [self.about_vendor(), *super().card_facts()["measured"], *self.result.doubts]}

    def keep_vendor(self) -> None:
        """Once it has begun, a client goes on with the model that it began with, whatever becomes of the vendor."""
        if self.vendor_file.exists() and self.setup:
            return
        try:
            if not (file := Path(self.config.vendor)).is_file():
                _, file = (vendor := VendorRun(file)).result, vendor.model_file
                self.write(vendor.facts())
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
        from domainlock.pipelines.open_set.adapt import VendorsMap, run_adapt

        vendor = VendorRun(Path(config.vendor))
        file = vendor.model_file if vendor.path.is_dir() else vendor.path
        is_same = file.is_file() and filecmp.cmp(file, self.vendor_file, shallow=False)
        source = VendorsMap(*vendor.map_contents()) if is_same and vendor.map_file.exists() else None
        config = config.model_copy(update={"vendor": str(file if is_same else self.vendor_file)})
        return run_adapt(config, recorder, source)

    def tidy_up(self) -> None:
        super().tidy_up()
        self.vendor_file.unlink()
