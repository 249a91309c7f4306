"""A trained network gets its guard, and both are calibrated on held-out authorized images."""

from torch import Tensor

from domainlock.deciding.conformal import calibration_scores, forgiving, threshold
from domainlock.deciding.guard import Guard
from domainlock.deciding.joint_guard import JointGuard
from domainlock.deciding.model import LockedModel, ModelInfo, SourceSplit
from domainlock.errors import DivergedError
from domainlock.runs.lock.experiment import Experiment
from domainlock.runs.reporter import Reporter
from domainlock.runs.selection import Selection, calibration_rows, groups_of, labels_of
from domainlock.training.step import Material

_SEEN_IMAGES = 1000  # Of each seen domain.


def guarded(
    experiment: Experiment, material: Material, fitted: Selection, descriptions: Tensor, reporter: Reporter
) -> LockedModel:
    """`descriptions` are those of the training images in `fitted`."""
    network, info, device = experiment.network, _info(experiment), experiment.device
    progress, rate = reporter.begin("Fitting the guard"), info.wanted_refusal_rate
    if not network.is_finite(descriptions):
        raise DivergedError
    labels, widths = labels_of(fitted), network.backbone.widths
    seen = [
        experiment.descriptions(network, [(split, split.training[:_SEEN_IMAGES])], progress).cpu()
        for split in experiment.seen
    ]
    calibration = calibration_rows(experiment.dataset.sources)
    clean, groups = experiment.descriptions(network, calibration, progress), groups_of(calibration)
    if not info.architecture.refuses:
        plain = Guard.fit(descriptions.cpu(), labels, widths, seen)
        return LockedModel.calibrated(info, network, plain, clean, groups, device)

    def refusals(rows: Tensor) -> Tensor:
        return network.refusals(rows).cpu()

    resaved = experiment.resaved_descriptions(calibration, progress)
    network.refuse_above(
        threshold(calibration_scores(forgiving(refusals(clean), refusals(resaved), rate), groups), rate)
    )
    moves = material.resavings if experiment.plan.frozen and "re-saved" in material.made else None
    guard = JointGuard.fit(descriptions.cpu(), refusals(descriptions), labels, widths, seen, moves)
    clean_scores, resaved_scores = (guard.score(rows.cpu(), refusals(rows))[0] for rows in (clean, resaved))
    return LockedModel(
        info, network, guard, calibration_scores(forgiving(clean_scores, resaved_scores, rate), groups), device
    )


def _info(experiment: Experiment) -> ModelInfo:
    config, dataset = experiment.config, experiment.dataset
    return ModelInfo(
        architecture=experiment.network.architecture,
        classes=dataset.classes,
        kind="lock",
        method=config.method.name,
        authorized=[split.name for split in dataset.sources],
        seen=[split.name for split in experiment.seen],
        wanted_refusal_rate=config.refusal_rate,
        mixed_precision=config.mixed_precision,
        too_few_scenes=any(split.too_few_scenes for split in dataset.sources),
        split=SourceSplit(
            seed=config.seed,
            by_group=config.split_by_group,
            fingerprints=[split.fingerprint for split in dataset.sources],
        ),
    )
