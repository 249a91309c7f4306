"""What a run measures while it trains. It is only shown: nothing is chosen by it."""

import numpy as np
import torch
from torch import Tensor

from domainlock.data.selection import calibration_rows, groups_of, thinned
from domainlock.data.thumbnails import data_url
from domainlock.deciding.conformal import calibration_scores, threshold
from domainlock.evaluation.measures import accuracy, agreement, refusal_worth
from domainlock.evaluation.records import Point, SampleWeights
from domainlock.models.inference import predict
from domainlock.models.streaming import Inputs
from domainlock.pipelines.experiment import Experiment
from domainlock.pipelines.lock.config import LockConfig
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
        budget = (
            _SHARE_OF_WORK
            * trainer.schedule.steps
            * trainer.sampler.batch_size
            * _PASSES_PER_IMAGE
            / (2 * len(domains))
        )
        images = int(np.clip(budget / _USUAL_POINTS, _FEWEST_IMAGES, _MOST_IMAGES))
        self.points = int(np.clip(budget // images, _FEWEST_POINTS, _MOST_POINTS))
        calibration = thinned(calibration_rows(experiment.dataset.sources), _MOST_IMAGES)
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
        return SampleWeights(
            step=self._trainer.done,
            weights=weights.tolist(),
            images=images,
            labels=labels,
            figures={name: float(value) for name, value in figures.items()},
        )
