"""How every trained network is finished: it gets its guard, and both are calibrated on held-out authorized images."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

from domainlock.data.dataset import SplitDomain
from domainlock.data.domain import typical_side
from domainlock.data.selection import Selection, groups_of, images_of, labels_of, rows_of, thinned
from domainlock.deciding.conformal import calibration_scores, threshold, worst_case_scores
from domainlock.deciding.guard import MOST_FITTED, Guard
from domainlock.deciding.joint_guard import JointGuard
from domainlock.deciding.model import AnyGuard, LockedModel, ModelInfo, SourceSplit
from domainlock.errors import DivergedError
from domainlock.evaluation.gallery import Gallery
from domainlock.locking.resaving import resave_all
from domainlock.models.streaming import Streamed, as_stack
from domainlock.models.tensor_file import write_tensors
from domainlock.pipelines.experiment import Experiment
from domainlock.progress import Progress
from domainlock.training.batches import seeded
from domainlock.training.feature_cache import FeatureCache

_SEEN_IMAGES = 1000  # Of each seen domain.


class Baseline(dict[str, Tensor]):
    """The weights of the part that trains: without the lock, or from before the negatives or the adaptation."""

    file_name: ClassVar[str] = "baseline.safetensors"

    def save(self, path: Path) -> None:
        write_tensors(path, self)

    @classmethod
    def of(cls, module: nn.Module) -> Self:
        return cls({name: tensor.clone() for name, tensor in module.state_dict().items()})


def finish(experiment: Experiment, seen: Sequence[SplitDomain] = (), changes: Sequence[Tensor] = ()) -> LockedModel:
    """`seen` are the unauthorized domains that it trained on. For `changes`, see `Method.tolerated_changes`."""
    config, dataset, network = experiment.config, experiment.dataset, experiment.network.eval()
    progress, rate = experiment.callback.begin("Fitting the guard"), config.refusal_rate
    fitted, held_out = (
        thinned(rows_of(dataset.sources, "training"), MOST_FITTED),
        rows_of(dataset.sources, "calibration"),
    )
    features, groups = experiment.features(fitted, progress), groups_of(held_out)
    if not network.is_finite(features):
        raise DivergedError
    others = [experiment.features([(split, split.training[:_SEEN_IMAGES])], progress).cpu() for split in seen]
    labels, widths, clean = labels_of(fitted), network.backbone.widths, experiment.features(held_out, progress)

    def refusals(rows: Tensor) -> Tensor:
        return network.read(rows).refusals.cpu()

    def scores(rows: Tensor) -> Tensor:
        return guard.score(rows.cpu(), refusals(rows))[0]

    guard: AnyGuard
    if network.architecture.negative_classes:
        # Without the two deepest blocks, which would refuse an unknown class as if it were another domain.
        guard = Guard.fit(features.cpu(), torch.zeros_like(labels), widths[:-2] or widths[:1])
        labels, calibration = network.read(features).answers, scores(clean)
    elif network.head.refusal is None:
        guard = Guard.fit(features.cpu(), labels, widths, others)
        calibration = scores(clean)
    else:
        resaved = _resaved_features(experiment, held_out, progress)
        own = calibration_scores(worst_case_scores(refusals(clean), refusals(resaved), rate), groups)
        network.head.refusal.bias.detach().sub_(threshold(own, rate))  # So that the weights hold the threshold.
        guard = JointGuard.fit(features.cpu(), refusals(features), labels, widths, others, changes)
        calibration = worst_case_scores(scores(clean), scores(resaved), rate)
    experiment.callback.keep(
        Gallery.collect(fitted, labels, network.pooled(features), rows_of(dataset.domains, "test"))
    )
    fingerprints = [split.fingerprint for split in dataset.sources]
    info = ModelInfo(
        architecture=network.architecture,
        classes=dataset.classes,
        kind=config.kind,
        method=config.method.name,
        authorized=[split.name for split in dataset.sources],
        seen=[split.name for split in seen],
        wanted_refusal_rate=rate,
        mixed_precision=config.mixed_precision,
        too_few_scenes=any(split.too_few_scenes for split in dataset.sources),
        split=SourceSplit(seed=config.seed, by_group=config.split_by_group, fingerprints=fingerprints),
    )
    return LockedModel(info, network, guard, calibration_scores(calibration, groups), experiment.device)


def _resaved_features(experiment: Experiment, selection: Selection, progress: Progress) -> Tensor:
    network, config = experiment.network, experiment.config
    file_side = int(typical_side(config.locations[: len(experiment.dataset.sources)]))
    with seeded(config.seed):
        images = as_stack(resave_all(Streamed(images_of(selection)), progress, file_side))
    cache = FeatureCache(network, experiment.device, on_disk=network.architecture.frozen)
    return Streamed(cache.features(images, progress), experiment.device.where)[:]
