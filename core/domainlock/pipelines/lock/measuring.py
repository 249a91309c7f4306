"""A lock and its baseline on held-out images, while they train and at the end. Nothing is chosen by it."""

import numpy as np
import torch
from torch import Tensor

from domainlock.data.dataset import SplitDomain
from domainlock.data.selection import groups_of, in_parts, labels_of, rows_of, thinned
from domainlock.data.thumbnails import data_url
from domainlock.deciding.conformal import calibration_scores, threshold
from domainlock.deciding.model import LockedModel
from domainlock.evaluation.measures import Answered, DomainScore, accuracy, agreement, refusal_worth, score_domain
from domainlock.evaluation.records import Point, SampleWeights
from domainlock.models.inference import predict
from domainlock.models.network import Network
from domainlock.models.streaming import Inputs
from domainlock.pipelines.experiment import Experiment
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.map.sample import MOST_IMAGES, MapSample
from domainlock.training.method import Losses
from domainlock.training.side_by_side import SideBySide
from domainlock.training.trainer import Trainer

_MOST_POINTS, _USUAL_POINTS, _FEWEST_POINTS = 200, 40, 5
_MOST_IMAGES, _FEWEST_IMAGES = 500, 50  # Of each domain, at each point.
_SHARE_OF_WORK = 0.08
_PASSES_PER_IMAGE = 9  # Three batches a step, each forward and, at twice the cost, backward.
_HEAVIEST_SHOWN = 8


class LiveMeasures:
    def __init__(self, experiment: Experiment, config: LockConfig, trainer: SideBySide) -> None:
        self._experiment, self._config, self._trainer, domains = experiment, config, trainer, experiment.dataset.domains
        passes = trainer.schedule.steps * trainer.sampler.batch_size * _PASSES_PER_IMAGE
        budget = _SHARE_OF_WORK * passes / (2 * len(domains))
        images = int(np.clip(budget / _USUAL_POINTS, _FEWEST_IMAGES, _MOST_IMAGES))
        self.points = int(np.clip(budget // images, _FEWEST_POINTS, _MOST_POINTS))
        calibration = thinned(rows_of(experiment.dataset.sources, "calibration"), _MOST_IMAGES)
        self._calibration, self._groups = experiment.pool(calibration).inputs, groups_of(calibration)
        self._pools = [experiment.pool([(split, split.scored(split.test)[:images])]) for split in domains]

    def measure(self, step: int, means: dict[str, float], latest: Losses) -> Point:
        if latest.weights is not None:
            self._experiment.callback.keep(self._sample_weights(*latest.weights, latest.figures))
        trainer, point = self._trainer, Point(step=step, baseline=[], network=[], losses=means)
        limit, dataset = self._refusal_threshold(), self._experiment.dataset
        for split, pool in zip(dataset.domains, self._pools, strict=True):
            answers, refusals = self._answers(trainer, pool.inputs)
            unlocked = answers if trainer.baseline is trainer else self._answers(trainer.baseline, pool.inputs)[0]
            labels, refused = pool.labels.cpu(), refusals > limit
            if split.labelled:
                worth = refusal_worth(split.authorized, len(dataset.classes))
                point.baseline.append(accuracy(unlocked, labels))
                point.network.append(accuracy(answers, labels, refused, worth))
            else:
                point.baseline.append(None)
                point.network.append(agreement(answers, unlocked, refused))
        return point

    def _answers(self, trainer: Trainer, inputs: Inputs) -> Tensor:
        """The class and the refusal score of each input. -> (2, n)"""
        device = self._experiment.device
        return predict(trainer.module, inputs, device, lambda out: torch.stack([out.answers, out.refusals], 1)).T.cpu()

    def _refusal_threshold(self) -> float:
        """Where it would be set if training ended now."""
        if not self._config.method.refuses:
            return 0.0
        refusals = self._answers(self._trainer, self._calibration)[1]
        return threshold(calibration_scores(refusals, self._groups), self._config.refusal_rate)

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
    findings: list[tuple[Tensor, ...]] = []
    for part in in_parts(rows_of([split], "test")):
        features = experiment.features(part, progress)
        unlocked = features if shared else experiment.features(part, progress, baseline)
        if not findings:
            sample = MapSample.of(mapped, parents, features[:most], None if shared else unlocked[:most])
        found = model.assess(features)
        findings.append((baseline.read(unlocked).answers.cpu(), found.answers, found.refused_alone, found.refused))
    unguarded, answers, refused_alone, refused = map(torch.cat, zip(*findings, strict=True))
    alone, groups = refused_alone if model.info.architecture.refuses else None, split.groups[split.test].tolist()
    answered = Answered(labels_of(rows_of([split], "test")), groups, unguarded, answers, alone, refused)
    return score_domain(split.name, split.authorized, split.name in model.info.seen, model.classes, answered), sample
