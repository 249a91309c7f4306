"""A lock and its baseline on held-out images, while they train and at the end. Nothing is chosen by it."""

import numpy as np
import torch
from torch import Tensor

from domainlock.data.dataset import SplitDomain
from domainlock.data.selection import in_parts, labels_of, rows_of
from domainlock.data.thumbnails import data_url
from domainlock.deciding.model import LockedModel
from domainlock.evaluation.measures import Answered, DomainScore, accuracy, agreement, score_domain
from domainlock.evaluation.records import Point, SampleWeights
from domainlock.evaluation.rereading import Rereading
from domainlock.models.inference import predict
from domainlock.models.network import Network
from domainlock.models.streaming import Inputs
from domainlock.pipelines.experiment import Experiment
from domainlock.pipelines.map.sample import MOST_IMAGES, MapSample
from domainlock.progress import Progress
from domainlock.training.losses import Losses
from domainlock.training.side_by_side import AveragingTrainer, SideBySide

_MOST_POINTS, _USUAL_POINTS, _FEWEST_POINTS = 200, 40, 5
_MOST_IMAGES, _FEWEST_IMAGES = 500, 50  # Of each domain, at each point.
_SHARE_OF_WORK = 0.08
_PASSES_PER_IMAGE = 9  # Three batches a step, each forward and, at twice the cost, backward.
_HEAVIEST_SHOWN = 8
_REREADING_IMAGES = 1000


def training_passes(trainer: SideBySide) -> int:
    """The work of training, in passes of one image forward."""
    return trainer.schedule.steps * trainer.sampler.batch_size * _PASSES_PER_IMAGE


class LiveMeasures:
    def __init__(self, experiment: Experiment, trainer: SideBySide) -> None:
        self._experiment, self._trainer, domains = experiment, trainer, experiment.dataset.domains
        budget = _SHARE_OF_WORK * training_passes(trainer) / (2 * len(domains))
        images = int(np.clip(budget / _USUAL_POINTS, _FEWEST_IMAGES, _MOST_IMAGES))
        self.points = int(np.clip(budget // images, _FEWEST_POINTS, _MOST_POINTS))
        self._pools = [experiment.pool([(split, split.scored(split.test)[:images])]) for split in domains]

    def measure(self, step: int, means: dict[str, float], latest: Losses) -> Point:
        if latest.weights is not None:
            self._experiment.callback.keep(self._sample_weights(*latest.weights, latest.figures))
        trainer, point = self._trainer, Point(step=step, baseline=[], network=[], losses=means)
        for split, pool in zip(self._experiment.dataset.domains, self._pools, strict=True):
            answers, labels = self._answers(trainer, pool.inputs), pool.labels.cpu()
            unlocked = answers if trainer.baseline is trainer else self._answers(trainer.baseline, pool.inputs)
            point.baseline.append(accuracy(unlocked, labels) if split.labelled else None)
            point.network.append(accuracy(answers, labels) if split.labelled else agreement(answers, unlocked))
        return point

    def _answers(self, trainer: AveragingTrainer, inputs: Inputs) -> Tensor:
        return predict(trainer.averaged.module, inputs, self._experiment.device, lambda output: output.answers).cpu()

    def _sample_weights(self, rows: Tensor, weights: Tensor, figures: dict[str, Tensor]) -> SampleWeights:
        dataset = self._experiment.dataset
        weights, order = weights.sort(descending=True)
        starts = np.cumsum([0] + [len(split.training) for split in dataset.sources])
        images, labels = [], []
        for place in rows[order[:_HEAVIEST_SHOWN]].tolist():
            source = int(np.searchsorted(starts, place, side="right")) - 1
            split = dataset.sources[source]
            row = split.training[place - starts[source]]
            images.append(data_url(split.images[row], 96))
            labels.append(dataset.classes[split.labels[row]])
        shown, step = {name: float(value) for name, value in figures.items()}, self._trainer.done
        return SampleWeights(step=step, weights=weights.tolist(), images=images, labels=labels, figures=shown)


def score_on(
    experiment: Experiment, model: LockedModel, baseline: Network, split: SplitDomain
) -> tuple[DomainScore, MapSample]:
    """The domain's score, and its part of the map."""
    progress = experiment.callback.begin(f"Testing on {split.name}")
    shared, most = baseline.backbone is model.network.backbone, max(1, MOST_IMAGES // len(experiment.dataset.domains))
    mapped = [(split, split.test[:most])]
    parents = labels_of(mapped) if split.authorized else torch.full((len(split.test[:most]),), -1)
    rereading = _rereading(experiment, model.network, split, progress)
    findings: list[tuple[Tensor, ...]] = []
    for part in in_parts(rows_of([split], "test")):
        features = experiment.features(part, progress)
        unlocked = features if shared else experiment.features(part, progress, baseline)
        if not findings:
            sample = MapSample.of(mapped, parents, features[:most], None if shared else unlocked[:most])
        found = model.assess(features)
        reread = rereading.apply(model.network.read(features).logits.cpu()) if rereading else found.answers
        findings.append((baseline.read(unlocked).answers.cpu(), found.answers, found.refused, reread))
    unguarded, answers, refused, reread = map(torch.cat, zip(*findings, strict=True))
    labels, groups = labels_of(rows_of([split], "test")), split.groups[split.test].tolist()
    answered = Answered(labels, groups, unguarded, answers, refused, reread if rereading else None)
    return score_domain(split.name, split.authorized, split.name in model.info.seen, model.classes, answered), sample


def _rereading(experiment: Experiment, network: Network, split: SplitDomain, progress: Progress) -> Rereading | None:
    """Learned from labelled images of an unauthorized domain that are not among its test images."""
    learning = [(split, split.training[split.labels[split.training] >= 0][:_REREADING_IMAGES])]
    if split.authorized or not len(labels := labels_of(learning)):
        return None
    return Rereading.fit(network.read(experiment.features(learning, progress)).logits.cpu(), labels)
