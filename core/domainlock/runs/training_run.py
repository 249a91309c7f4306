"""What the runs that make a model have in common."""

import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from domainlock.runs.run import Run
from domainlock.runs.stored import file_called

if TYPE_CHECKING:
    from domainlock.evaluation.explaining import Explainer
    from domainlock.pipelines.map.feature_map import FeatureMap
    from domainlock.pipelines.map.kept_negatives import KeptNegatives
    from domainlock.pipelines.map.sample import MapSample


def in_a_line(row: Mapping[str, object]) -> str:
    return " ".join(f"{heading}: {value}." for heading, value in row.items() if value)


class TrainingRun(Run):
    next_command = "Check images with: domainlock check {} PATH"
    scored_on = "held-out images"

    baseline_file: Path = file_called("baseline.safetensors")
    gallery_file: Path = file_called("gallery.safetensors")
    map_file: Path = file_called("atlas.safetensors")
    negatives_file: Path = file_called("negatives.safetensors")

    @property
    def frame_files(self) -> list[Path]:
        """Of the moving map, in the order of their steps."""
        return sorted(self.path.glob("frame-[0-9]*.safetensors"), key=lambda file: (len(file.name), file.name))

    @cached_property
    def title(self) -> str:
        return f"{self.config.method.title}: {self.config.title}"

    @property
    def model_kind(self) -> str:
        return self.kind

    def explainer(self, device: str = "auto") -> Explainer:
        from domainlock.evaluation.gallery import Gallery
        from domainlock.models.tensor_file import read_tensors

        explainer = super().explainer(device)
        explainer.baseline = explainer.model.network.with_weights(read_tensors(self.baseline_file)[0])
        explainer.gallery = Gallery.load(self.gallery_file)
        return explainer

    def map_contents(self) -> tuple[MapSample, KeptNegatives | None]:
        from domainlock.pipelines.map.kept_negatives import KeptNegatives
        from domainlock.pipelines.map.sample import MapSample

        negatives = KeptNegatives.load(self.negatives_file) if self.negatives_file.exists() else None
        return MapSample.load(self.map_file), negatives

    def feature_map(self, explainer: Explainer) -> FeatureMap:
        from domainlock.pipelines.map.feature_map import FeatureMap

        return FeatureMap(explainer, *self.map_contents())

    def card_facts(self) -> dict[str, list[str]]:
        """What `model_card` cannot tell from the model."""
        day = time.strftime("%Y-%m-%d", time.localtime(self.created))
        rows = map(in_a_line, self.table())
        return {"measured": [f"One run, on {day}, with seed {self.config.seed}, on {self.scored_on}.", *rows]}

    def summary(self) -> dict[str, Any]:
        """For `--json`."""
        return {"run": self.id, "path": str(self.path), **self.result.model_dump()}
