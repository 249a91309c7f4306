"""After training: fit and calibrate the guard, measure on held-out images, and save the run."""

import torch
from torch import Tensor

from domainlock.analysis.measures import DomainScore, score_domain
from domainlock.analysis.result import Result
from domainlock.data.dataset import SplitDomain
from domainlock.deciding.guard import MOST_FITTED
from domainlock.deciding.model import LockedModel
from domainlock.models.network import Network
from domainlock.models.tensor_file import write_tensors
from domainlock.runs.gallery import Gallery
from domainlock.runs.kinds import LockRun
from domainlock.runs.lock.experiment import Experiment
from domainlock.runs.lock.guarding import guarded
from domainlock.runs.maps.atlas import MOST_IMAGES, Atlas
from domainlock.runs.reporter import Reporter
from domainlock.runs.selection import in_parts, labels_of, thinned, training_rows
from domainlock.training.side_by_side import Trainer


def finish(run: LockRun, experiment: Experiment, trainer: Trainer, reporter: Reporter) -> None:
    dataset, network = experiment.dataset, experiment.network
    fitted = thinned(training_rows(dataset.sources), MOST_FITTED)
    descriptions = experiment.descriptions(network, fitted, reporter.begin("Fitting the guard"))
    model = guarded(experiment, trainer.material, fitted, descriptions, reporter)

    baseline_weights = trainer.baseline.module.state_dict()
    baseline = network if trainer.baseline is trainer.locked else network.with_weights(baseline_weights)
    tested = [_test(experiment, model, baseline, split, reporter) for split in dataset.domains]
    scores = [score for score, _ in tested]
    result = Result.of(scores, len(dataset.classes), model.refusal_rate, model.rate_warning)
    model.verdict = result.with_guard.verdict, result.with_guard.reason

    reporter.begin("Saving")
    model.save(run.model_file)
    write_tensors(run.baseline_file, baseline_weights)
    held_out = [(split, split.test) for split in dataset.domains]
    Gallery.collect(fitted, labels_of(fitted), network.features(descriptions), held_out).save(run.gallery_file)
    Atlas.joined([part for _, part in tested]).save(run.atlas_file)
    # The live points come from a sample. The last one shows the final figures, from every test image.
    last = run.points[-1]
    last.baseline = [score.baseline for score in scores]
    last.network = [(score.network if score.labelled else score.details["network"].agreement) or 0 for score in scores]
    run.rewrite_points([*run.points[:-1], last])
    run.write(result)


def _test(
    experiment: Experiment, model: LockedModel, baseline: Network, split: SplitDomain, reporter: Reporter
) -> tuple[DomainScore, Atlas]:
    """The domain's score, and its part of the map."""
    progress, shared = reporter.begin(f"Testing on {split.name}"), baseline.backbone is model.network.backbone
    most = max(1, MOST_IMAGES // len(experiment.dataset.domains))
    mapped = [(split, split.test[:most])]
    parents = labels_of(mapped) if split.authorized else torch.full((len(split.test[:most]),), -1)
    findings: list[tuple[Tensor, ...]] = []
    for part in in_parts([(split, split.test)]):
        descriptions = experiment.descriptions(model.network, part, progress)
        unlocked = descriptions if shared else experiment.descriptions(baseline, part, progress)
        if not findings:
            atlas = Atlas.of(mapped, parents, descriptions[:most], None if shared else unlocked[:most])
        assessment, refusals = model.assess(descriptions), model.network.refusals(descriptions).cpu()
        findings.append((baseline.answers(unlocked).cpu(), assessment.answers, refusals > 0, assessment.refused))
    baseline_answers, answers, refused_alone, refused = map(torch.cat, zip(*findings, strict=True))
    score = score_domain(
        split.name,
        authorized=split.authorized,
        seen=split.name in model.info.seen,
        classes=model.info.classes,
        groups=split.groups[split.test].tolist(),
        labels=labels_of([(split, split.test)]),
        baseline_answers=baseline_answers,
        answers=answers,
        refused_alone=refused_alone if model.info.architecture.refuses else None,
        refused=refused,
    )
    return score, atlas
