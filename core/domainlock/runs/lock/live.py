"""What a run measures while it trains. It is only shown: nothing is chosen by it."""

import numpy as np
from torch import Tensor

from domainlock.analysis.measures import accuracy, agreement, refusal_worth
from domainlock.data.thumbnails import data_url
from domainlock.deciding.conformal import calibration_scores, threshold
from domainlock.runs.lock.experiment import Experiment
from domainlock.runs.records import Point, SampleWeights
from domainlock.runs.run import Run
from domainlock.runs.selection import calibration_rows, groups_of, thinned
from domainlock.training.method import Losses
from domainlock.training.side_by_side import Trainer

_MOST_POINTS, _USUAL_POINTS, _FEWEST_POINTS = 200, 40, 5
_MOST_IMAGES, _FEWEST_IMAGES = 500, 50  # Of each domain, at each point.
_SHARE_OF_WORK = 0.08
_PASSES_PER_IMAGE = 9  # Three batches a step, each forward and, at twice the cost, backward.
_HEAVIEST_SHOWN = 8


class LiveMeasures:
    def __init__(self, run: Run, experiment: Experiment, trainer: Trainer) -> None:
        self._run, self._experiment, self._trainer = run, experiment, trainer
        plan, domains = experiment.plan, experiment.dataset.domains
        budget = _SHARE_OF_WORK * plan.steps * plan.batch_size * _PASSES_PER_IMAGE / (2 * len(domains))
        images = int(np.clip(budget / _USUAL_POINTS, _FEWEST_IMAGES, _MOST_IMAGES))
        self.points = int(np.clip(budget // images, _FEWEST_POINTS, _MOST_POINTS))
        calibration = thinned(calibration_rows(experiment.dataset.sources), _MOST_IMAGES)
        self._calibration, self._groups = experiment.pool(calibration).inputs, groups_of(calibration)
        self._pools = []
        for split in domains:
            labelled = split.test[split.labels[split.test] >= 0]
            self._pools.append(experiment.pool([(split, (labelled if len(labelled) else split.test)[:images])]))

    def measure(self, step: int, means: dict[str, float], latest: Losses) -> Point:
        if latest.weights is not None:
            self._run.write(self._sample_weights(*latest.weights, latest.figures), durable=False)
        trainer, point = self._trainer, Point(step=step, baseline=[], network=[], losses=means)
        limit, dataset = self._refusal_threshold(), self._experiment.dataset
        for split, pool in zip(dataset.domains, self._pools, strict=True):
            unlocked, refusals = answers, _ = trainer.answers(trainer.baseline, pool.inputs)
            if trainer.locked is not trainer.baseline:
                answers, refusals = trainer.answers(trainer.locked, pool.inputs)
            labels, unlocked, answers, refused = (
                pool.labels.cpu(),
                unlocked.cpu(),
                answers.cpu(),
                refusals.cpu() > limit,
            )
            if split.labelled:
                worth = refusal_worth(split.authorized, len(dataset.classes))
                point.baseline.append(accuracy(unlocked, labels))
                point.network.append(accuracy(answers, labels, refused, worth))
            else:
                point.baseline.append(None)
                point.network.append(agreement(answers, unlocked, refused))
        return point

    def _refusal_threshold(self) -> float:
        """Where it would be set if training ended now."""
        config = self._experiment.config
        if not config.method.refuses:
            return 0.0
        refusals = self._trainer.answers(self._trainer.locked, self._calibration)[1].cpu()
        return threshold(calibration_scores(refusals, self._groups), config.refusal_rate)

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
