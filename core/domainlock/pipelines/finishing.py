"""How every trained network is finished: it gets a guard, calibrated on held-out authorized images, and its reasons."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

from domainlock.data.dataset import SplitDomain
from domainlock.data.honest_changes import Tolerance
from domainlock.data.selection import Selection, groups_of, images_of, rows_of, thinned
from domainlock.data.stack import Stack
from domainlock.deciding.appearance import UsualRange, appearance
from domainlock.deciding.conformal import calibration_scores
from domainlock.deciding.guard import MOST_FITTED, Guard
from domainlock.deciding.heat_map import UsualPatches
from domainlock.deciding.model import AnyGuard, LockedModel, ModelInfo, SourceSplit
from domainlock.deciding.reasons import Reasons
from domainlock.errors import DivergedError
from domainlock.evaluation.gallery import Gallery
from domainlock.models.inference import FeatureExtractor
from domainlock.models.streaming import Streamed
from domainlock.models.tensor_file import write_tensors
from domainlock.pipelines.experiment import Experiment
from domainlock.progress import Progress

_SEEN_IMAGES = 1000  # Of each seen domain.
_PATCHED_IMAGES = 64


class Baseline(dict[str, Tensor]):
    """The weights of the part that trains: without the lock, or from before the negatives or the adaptation."""

    file_name: ClassVar[str] = "baseline.safetensors"

    def save(self, path: Path) -> None:
        write_tensors(path, self)

    @classmethod
    def of(cls, module: nn.Module) -> Self:
        return cls({name: tensor.clone() for name, tensor in module.state_dict().items()})


@dataclass(frozen=True)
class Finishing:
    """What a guard is fitted to."""

    experiment: Experiment
    progress: Progress
    fitted: Selection  # Authorized training images,
    features: Tensor  # and their features.
    seen: Selection  # Training images of the unauthorized domains that the method saw,
    seen_features: list[Tensor]  # and theirs, on the host.

    @classmethod
    def of(cls, experiment: Experiment, seen: Sequence[SplitDomain] = ()) -> Self:
        progress, network = experiment.callback.begin("Fitting the guard"), experiment.network.eval()
        fitted = thinned(rows_of(experiment.dataset.sources, "training"), MOST_FITTED)
        if not network.is_finite(features := experiment.features(fitted, progress)):
            raise DivergedError
        others = [(split, split.training[:_SEEN_IMAGES]) for split in seen]
        seen_features = [experiment.features([part], progress).cpu() for part in others]
        return cls(experiment, progress, fitted, features, others, seen_features)

    def model(
        self,
        guard: AnyGuard,
        calibration: Tensor,
        labels: Tensor,
        changed: Stack | None = None,
        tolerance: Tolerance | None = None,
    ) -> LockedModel:
        """`labels` are those of the fitted images, and `changed` holds some of them after honest changes."""
        experiment = self.experiment
        config, dataset, network = experiment.config, experiment.dataset, experiment.network
        samples = rows_of(dataset.domains, "test")
        experiment.callback.keep(Gallery.collect(self.fitted, labels, network.pooled(self.features), samples))
        fingerprints = [split.fingerprint for split in dataset.sources]
        info = ModelInfo(
            architecture=network.architecture,
            classes=dataset.classes,
            kind=config.kind,
            method=config.method.name,
            authorized=[split.name for split in dataset.sources],
            seen=[split.name for split, _ in self.seen],
            wanted_refusal_rate=config.refusal_rate,
            mixed_precision=config.mixed_precision,
            too_few_scenes=any(split.too_few_scenes for split in dataset.sources),
            split=SourceSplit(seed=config.seed, by_group=config.split_by_group, fingerprints=fingerprints),
            tolerance=tolerance,
        )
        model = LockedModel(info, network, guard, calibration, experiment.device)
        model.reasons = self._reasons([images_of(self.fitted), *([changed] if changed else [])])
        return model

    def _reasons(self, authorized: list[Stack]) -> Reasons:
        network, device = self.experiment.network, self.experiment.device
        usual = UsualRange.of(*(appearance(Streamed(images)) for images in authorized))
        sample = Streamed(images_of(thinned(self.fitted, _PATCHED_IMAGES)))
        patches = UsualPatches.fit(FeatureExtractor(network, device).patches(sample))
        seen = list(zip(self.seen_features, (Streamed(images_of([part])) for part in self.seen), strict=True))
        return Reasons.fit(usual, patches, seen, network.backbone.widths)


def finish_open_set(experiment: Experiment) -> LockedModel:
    """The guard leaves out the two deepest blocks, which would refuse an unknown class as if it were another domain."""
    finishing, network = Finishing.of(experiment), experiment.network
    features, widths = finishing.features, network.backbone.widths
    guard = Guard.fit(features.cpu(), torch.zeros(len(features), dtype=torch.long), widths[:-2] or widths[:1])
    held_out = rows_of(experiment.dataset.sources, "calibration")
    scores = guard.detector_scores(experiment.features(held_out, finishing.progress).cpu()).amax(1)
    return finishing.model(guard, calibration_scores(scores, groups_of(held_out)), network.read(features).answers)
