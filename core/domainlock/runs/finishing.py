"""After training: fit and calibrate the guard, measure on held-out images, and save the run."""

import numpy as np
from torch import Tensor

from domainlock.analysis.measures import DomainScore, score_domain
from domainlock.analysis.result import Result
from domainlock.data.dataset import SplitDomain
from domainlock.deciding.guard import Guard
from domainlock.deciding.model import LockedModel, ModelInfo
from domainlock.models.network import Network
from domainlock.models.tensor_file import write_tensors
from domainlock.runs.experiment import Experiment, Selection, labels_of
from domainlock.runs.gallery import Gallery
from domainlock.runs.reporter import Reporter
from domainlock.runs.run import Run
from domainlock.training.loop import Trainer

_GUARD_IMAGES = 4000  # More change the guard little, and only cost time.
_SEEN_IMAGES = 1000  # Of each seen domain.


def finish(run: Run, experiment: Experiment, trainer: Trainer, reporter: Reporter) -> None:
    dataset, network = experiment.dataset, experiment.network
    share = min(1.0, _GUARD_IMAGES / sum(len(split.training) for split in dataset.sources))
    fitted = [
        (split, split.training[: int(np.ceil(share * len(split.training)))]) for split in dataset.sources
    ]
    descriptions = experiment.descriptions(network, fitted, reporter.begin("Fitting the guard"))
    model = _guarded(experiment, fitted, descriptions, reporter)

    baseline_weights = trainer.baseline.module.state_dict()
    baseline = network if trainer.baseline is trainer.locked else network.with_weights(baseline_weights)
    scores = [_score(experiment, model, baseline, split, reporter) for split in dataset.domains]

    reporter.begin("Saving")
    model.save(run.model_file)
    write_tensors(run.baseline_file, baseline_weights)
    Gallery.collect(dataset, fitted, network.features(descriptions)).save(run.gallery_file)
    # The live points come from a sample. The last one shows the final figures, from every test image.
    last = run.points[-1]
    last.baseline, last.network = [score.baseline for score in scores], [score.network for score in scores]
    run.rewrite_points([*run.points[:-1], last])
    run.write(Result.of(scores, 1 / len(dataset.classes), model.refusal_rate, model.rate_warning))


def _guarded(
    experiment: Experiment, fitted: Selection, descriptions: Tensor, reporter: Reporter
) -> LockedModel:
    config, dataset, network = experiment.config, experiment.dataset, experiment.network

    def described(selection: Selection) -> Tensor:
        return experiment.descriptions(network, selection, reporter.begin("Fitting the guard")).cpu()

    seen = [described([(split, split.training[:_SEEN_IMAGES])]) for split in experiment.seen]
    guard = Guard.fit(descriptions.cpu(), labels_of(fitted), network.backbone.widths, seen)
    calibration = guard.signs(described([(split, split.calibration) for split in dataset.sources]))
    info = ModelInfo(
        architecture=network.architecture,
        classes=dataset.classes,
        method=config.method.name,
        authorized=[split.name for split in dataset.sources],
        seen=[split.name for split in experiment.seen],
        wanted_refusal_rate=config.refusal_rate,
        mixed_precision=config.mixed_precision,
    )
    return LockedModel(info, network, guard, calibration.amax(1).sort().values, experiment.device)


def _score(
    experiment: Experiment, model: LockedModel, baseline: Network, split: SplitDomain, reporter: Reporter
) -> DomainScore:
    held_out = [(split, split.test)]
    progress = reporter.begin(f"Testing on {split.name}")
    descriptions = experiment.descriptions(model.network, held_out, progress)
    assessment = model.assess(descriptions)
    if baseline.backbone is not model.network.backbone:
        descriptions = experiment.descriptions(baseline, held_out, progress)
    return score_domain(
        split.name,
        authorized=split.authorized,
        seen=split.name in model.info.seen,
        classes=len(model.info.classes),
        labels=labels_of(held_out),
        baseline_answers=baseline.answers(descriptions).cpu(),
        answers=assessment.answers,
        refused=assessment.refused,
    )
