"""A lock's guard, fitted and calibrated so that honest changes leave an image authorized."""

import math
from collections.abc import Iterator, Sequence

from torch import Tensor

from domainlock.data.dataset import SplitDomain
from domainlock.data.honest_changes import mixture, promised
from domainlock.data.honest_copies import honest_copies
from domainlock.data.selection import Selection, groups_of, labels_of, rows_of, thinned
from domainlock.data.stack import Stack
from domainlock.deciding.conformal import calibration_scores, tolerant_scores
from domainlock.deciding.joint_guard import JointGuard
from domainlock.deciding.model import LockedModel
from domainlock.pipelines.experiment import Experiment
from domainlock.pipelines.finishing import Finishing
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.lock.honest import mixed, moved_sample

_WANTED_COPIES, _MOST_COPIES = 300, 4  # Of the calibration images. More make the threshold surer.
_LARGEST_CHEAP_SIDE, _SLACK_OF_ONE_CHANGE = 64, 2


def finish_lock(experiment: Experiment, config: LockConfig, seen: Sequence[SplitDomain]) -> LockedModel:
    """`seen` are the unauthorized domains that it trained on."""
    finishing, network = Finishing.of(experiment, seen), experiment.network
    features, progress, sample = finishing.features, finishing.progress, moved_sample(experiment)
    changed = mixed(sample, config.reach)
    guard = JointGuard.fit(
        features.cpu(),
        network.read(features).embedding.cpu(),
        labels_of(finishing.fitted),
        network.backbone.widths,
        finishing.seen_features,
        (experiment.features(sample, progress).cpu(), experiment.features_of(changed, progress).cpu()),
    )

    def scores(rows: Tensor) -> Tensor:
        return guard.score(rows.cpu(), network.read(rows).embedding.cpu())

    held_out = rows_of(experiment.dataset.sources, "calibration")
    calibration = calibration_scores(scores(experiment.features(held_out, progress)), groups_of(held_out))
    for images, changes, slack in _changed_copies(held_out, config.reach):
        for changed_scores in scores(experiment.features_of(images, progress)).chunk(changes):
            calibration = tolerant_scores(calibration, changed_scores, slack)
    return finishing.model(guard, calibration, labels_of(finishing.fitted), changed, config.tolerance)


def _changed_copies(held_out: Selection, reach: float) -> Iterator[tuple[Stack, int, int]]:
    """Changed calibration images, the number of changes that they are split into, and each one's multiple of the rate.

    Where a network minds one change most, the few mixtures that have it at full strength would take up the whole rate.
    So each change is calibrated on by itself too, if the images are small enough for that to be cheap.
    """
    count = sum(len(rows) for _, rows in held_out)
    yield mixed(held_out, reach, min(_MOST_COPIES, math.ceil(_WANTED_COPIES / count))), 1, 1
    if held_out[0][0].images.shape[1] <= _LARGEST_CHEAP_SIDE:
        singles = [(change, 0) for change in promised(reach).values() if change is not mixture]
        yield honest_copies(thinned(held_out, _WANTED_COPIES), singles, reach), len(singles), _SLACK_OF_ONE_CHANGE
