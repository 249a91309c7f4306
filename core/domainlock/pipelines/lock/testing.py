"""A finished lock and its baseline on a domain's held-out images."""

import torch
from torch import Tensor

from domainlock.data.dataset import SplitDomain
from domainlock.data.selection import held_out_rows, in_parts, labels_of
from domainlock.deciding.model import LockedModel
from domainlock.evaluation.measures import DomainScore, score_domain
from domainlock.models.network import Network
from domainlock.pipelines.experiment import Experiment
from domainlock.pipelines.map.sample import MOST_IMAGES, MapSample


def score_on(
    experiment: Experiment, model: LockedModel, baseline: Network, split: SplitDomain
) -> tuple[DomainScore, MapSample]:
    """The domain's score, and its part of the map."""
    progress = experiment.callback.begin(f"Testing on {split.name}")
    shared, most = baseline.backbone is model.network.backbone, max(1, MOST_IMAGES // len(experiment.dataset.domains))
    mapped = [(split, split.test[:most])]
    parents = labels_of(mapped) if split.authorized else torch.full((len(split.test[:most]),), -1)
    findings: list[tuple[Tensor, ...]] = []
    for part in in_parts(held_out_rows([split])):
        features = experiment.features(part, progress)
        unlocked = features if shared else experiment.features(part, progress, baseline)
        if not findings:
            sample = MapSample.of(mapped, parents, features[:most], None if shared else unlocked[:most])
        found = model.assess(features)
        findings.append((baseline.read(unlocked).answers.cpu(), found.answers, found.refused_alone, found.refused))
    baseline_answers, answers, refused_alone, refused = map(torch.cat, zip(*findings, strict=True))
    score = score_domain(
        split.name,
        authorized=split.authorized,
        seen=split.name in model.info.seen,
        classes=model.classes,
        groups=split.groups[split.test].tolist(),
        labels=labels_of(held_out_rows([split])),
        baseline_answers=baseline_answers,
        answers=answers,
        refused_alone=refused_alone if model.info.architecture.refuses else None,
        refused=refused,
    )
    return score, sample
