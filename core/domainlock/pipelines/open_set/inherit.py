"""A vendor from start to end: pre-train, make negatives, and train against them."""

import torch
from torch import nn

from domainlock.data.dataset import Dataset
from domainlock.data.domain import class_names, load_domain
from domainlock.data.layout import class_key
from domainlock.data.selection import in_parts, labels_of, rows_of, stacked, thinned
from domainlock.data.splits import Splitter
from domainlock.deciding.model import LockedModel
from domainlock.errors import DataError
from domainlock.evaluation.open_set import OpenSetResult
from domainlock.evaluation.records import Plan
from domainlock.inheriting.regrouping import class_prototypes
from domainlock.inheriting.vendor import negative_training, pretraining
from domainlock.models.streaming import Streamed
from domainlock.pipelines.callback import Callback
from domainlock.pipelines.experiment import Experiment
from domainlock.pipelines.finishing import Baseline, finish_open_set
from domainlock.pipelines.loop import train
from domainlock.pipelines.map.sample import MOST_IMAGES, MapSample
from domainlock.pipelines.open_set.config import InheritConfig
from domainlock.pipelines.open_set.scoring import final_result, keep_setup, live_measure
from domainlock.pipelines.plan import make_plan
from domainlock.training.batches import Pool, Sampler
from domainlock.training.feature_cache import paper_augmentation
from domainlock.training.optimiser import Schedule
from domainlock.training.trainer import Trainer

_POINTS = 10  # In each stage.
_LIVE_IMAGES = 300


@torch.random.fork_rng(devices=[])
def run_inherit(config: InheritConfig, callback: Callback | None = None) -> tuple[LockedModel, OpenSetResult]:
    """Train an inheritable model, in this process and with no run folder."""
    config, callback = config.located(), callback or Callback()
    plan = callback.earlier_setup.plan if callback.earlier_setup else make_plan(config)
    dataset, settings = _load(config, plan, callback), config.method
    classes, training = len(dataset.classes), rows_of(dataset.sources, "training")
    clusters = settings.negative_classes_for(classes)
    schedule = Schedule(*settings.negative_schedule(classes, plan.frozen))
    experiment = Experiment.of(config, callback, plan, dataset, frozen=True, negative_classes=clusters)
    network, head, device = experiment.network, experiment.network.inheritable_head, experiment.device
    negatives = f"{settings.negative_count:,} negatives ({settings.negatives}) in {clusters} clusters"
    about = f"{plan}, then {schedule.steps:,} with {negatives}"
    keep_setup(experiment, about, plan.steps + schedule.steps, config.weights_stamp, plan=plan)
    labels, watched = labels_of(training).to(device.where), thinned(rows_of(dataset.sources, "test"), _LIVE_IMAGES)
    augment = paper_augmentation(plan.image_size) if config.augment else None
    sampler = Sampler(device, config.seed, plan.batch_size, augment)

    def balanced(pool: Pool) -> Pool:
        return pool.balanced() if config.balance_classes else pool

    def pretrain(module: nn.Module, source: Pool) -> None:
        first = Schedule(plan.steps, plan.learning_rate, plan.weight_decay)
        trainer = Trainer(module, first, sampler, pretraining(source, classes))
        measure = live_measure(trainer, experiment.pool(watched), classes, outputs=classes)  # G_n is untrained.
        callback.point(train(trainer, callback, "Pre-training", measure, _POINTS))

    if not plan.frozen:
        pretrain(nn.Sequential(network.backbone, head), balanced(experiment.pool(training)))
        experiment.cached = experiment.compute_features(on_disk=False)
    copies = range(1, 1 + settings.augmented_copies)
    views = [experiment.cached, *(experiment.compute_features(copy, plan.frozen) for copy in copies)]
    parts = (Streamed(stacked(view, part), device.where)[:] for view in views for part in in_parts(training))
    source = balanced(Pool(torch.cat([network.pooled(part).clone() for part in parts]), labels.repeat(len(views))))
    if plan.frozen:
        pretrain(head, source)
    before = Baseline.of(head)
    before["negative.bias"].fill_(-1e4)  # So that the pre-trained network never answers "unknown".
    callback.keep(before)

    callback.begin("Making negatives")
    trainer = Trainer(head, schedule, sampler, negative_training(source, classes, settings, config.seed))
    measure = live_measure(trainer, experiment.pool(watched), classes)
    last = train(trainer, callback, "Training with negatives", measure, _POINTS, plan.steps)
    head.prototypes.copy_(class_prototypes(source.inputs[: len(labels)], labels, classes))
    head.calibrate(experiment.features(rows_of(dataset.sources, "calibration")), config.refusal_rate)
    model, mapped = finish_open_set(experiment), thinned(training, MOST_IMAGES // 2)
    callback.keep(MapSample.of(mapped, labels_of(mapped), experiment.features(mapped)))
    return model, final_result(experiment, model, last)


def _load(config: InheritConfig, plan: Plan, callback: Callback) -> Dataset:
    known = set(map(class_key, config.known or ()))
    domains = []
    for location, name in config.names.items():
        others = [label for label in class_names(location) if class_key(label) not in known] if known else []
        domains.append(load_domain(location, name, plan.image_size, callback.begin(f"Reading {name}"), others))
    dataset = Dataset.build(domains, [], Splitter(config.seed, config.split_by_group, callback.splits()))
    counts = labels_of(rows_of(dataset.sources, "training")).bincount(minlength=len(dataset.classes))
    if counts.min() < 2:  # The model file holds each class's mean, which would be that image's features.
        raise DataError(
            f"The class {dataset.classes[counts.argmin()]} has fewer than two images to train on. "
            "Add images, or leave it out of the known classes."
        )
    return dataset
