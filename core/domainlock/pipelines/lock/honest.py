"""A run's tolerance: honest changes to train with, and what they cost its customer in the end."""

import math

import numpy as np
import torch

from domainlock.data.honest_changes import mixture, promised
from domainlock.data.honest_copies import honest_copies
from domainlock.data.selection import Selection, groups_of, labels_of, rows_of, thinned
from domainlock.data.stack import Stack
from domainlock.deciding.model import LockedModel
from domainlock.evaluation.honest import HonestScore
from domainlock.models.network import Network
from domainlock.models.streaming import held
from domainlock.pipelines.experiment import Experiment
from domainlock.progress import Progress, silent
from domainlock.training.honest import ChangedImages, FeatureMoves, HonestChanges

_PIXELS_MOVED, _FEWEST_MOVED, _MOST_MOVED = 6e6, 200, 2000
_WANTED_COPIES, _MOST_COPIES = 8000, 4
_PIXELS_TESTED, _FEWEST_TESTED, _MOST_TESTED = 2.5e6, 60, 400  # For each change.
_TEST_COPY = 100  # Its random numbers are those of no copy that was trained or calibrated on.


def mixed(selection: Selection, reach: float, copies: int = 1, progress: Progress = silent) -> Stack:
    """The whole selection after mixtures of honest changes, so many times over."""
    return honest_copies(selection, [(mixture, number) for number in range(copies)], reach, progress)


def moved_sample(experiment: Experiment) -> Selection:
    """The training images whose features show what honest changes do."""
    count = np.clip(_PIXELS_MOVED / experiment.network.architecture.image_size**2, _FEWEST_MOVED, _MOST_MOVED)
    return thinned(rows_of(experiment.dataset.sources, "training"), int(count))


def training_changes(experiment: Experiment, reach: float) -> HonestChanges:
    progress = experiment.callback.begin("Making honest changes")
    training = rows_of(experiment.dataset.sources, "training")
    if experiment.network.architecture.frozen:
        sample, starts = moved_sample(experiment), np.cumsum([0, *(len(rows) for _, rows in training)])
        moves = experiment.features_of(mixed(sample, reach), progress) - experiment.features(sample)
        places = [start + torch.arange(len(rows)) for start, (_, rows) in zip(starts.tolist(), sample, strict=False)]
        return FeatureMoves(moves, torch.cat(places))
    count = sum(len(rows) for _, rows in training)
    copies = mixed(training, reach, min(_MOST_COPIES, math.ceil(_WANTED_COPIES / count)), progress)
    return ChangedImages(held(copies, experiment.device.where), count)


def score_changes(experiment: Experiment, model: LockedModel, baseline: Network, reach: float) -> list[HonestScore]:
    """On held-out authorized images, with each promised change at its full strength."""
    count = np.clip(_PIXELS_TESTED / model.image_size**2, _FEWEST_TESTED, _MOST_TESTED)
    sample, changes = thinned(rows_of(experiment.dataset.sources, "test"), int(count)), promised(reach)
    labels, groups = labels_of(sample), groups_of(sample).tolist()
    progress = experiment.callback.begin("Testing honest changes")
    images = honest_copies(sample, [(change, _TEST_COPY) for change in changes.values()], reach, progress)
    found = model.assess(features := experiment.features_of(images, progress))
    if baseline.backbone is not model.network.backbone:
        features = experiment.features_of(images, progress, baseline)
    columns = torch.stack([baseline.read(features).answers.cpu(), found.answers, found.refused])
    return [
        HonestScore.of(name, labels, groups, unlocked, answers, refused.bool())
        for name, (unlocked, answers, refused) in zip(changes, columns.split(len(labels), dim=1), strict=True)
    ]
