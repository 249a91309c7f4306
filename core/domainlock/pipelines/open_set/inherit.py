"""A vendor from start to end: pre-train, make negatives, and train against them."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from domainlock.data.dataset import Dataset
from domainlock.data.domain import class_names, load_domain
from domainlock.data.layout import class_key
from domainlock.data.selection import Selection, labels_of, rows_of, thinned
from domainlock.data.splits import Splitter
from domainlock.deciding.model import LockedModel
from domainlock.errors import DataError
from domainlock.evaluation.open_set import OpenSetResult
from domainlock.evaluation.records import Plan
from domainlock.inheriting.negatives import Negatives
from domainlock.inheriting.regrouping import describe_classes
from domainlock.inheriting.settings import VendorSettings, usual_likeness
from domainlock.inheriting.vendor import (
    clustered_negatives,
    negative_training,
    pretraining,
    pretraining_with_turns,
    turn_reader,
)
from domainlock.pipelines.callback import Callback
from domainlock.pipelines.experiment import Experiment
from domainlock.pipelines.finishing import Baseline, finish_open_set
from domainlock.pipelines.loop import train
from domainlock.pipelines.map.kept_negatives import MOST_NEGATIVES, KeptNegatives, NegativeRecipe
from domainlock.pipelines.map.sample import MapSample, captions_of
from domainlock.pipelines.open_set.config import InheritConfig
from domainlock.pipelines.open_set.scoring import FILMED_IMAGES, final_result, keep_setup, live_measure, open_set_film
from domainlock.pipelines.plan import make_plan
from domainlock.training.batches import Pool, Sampler
from domainlock.training.feature_cache import paper_augmentation
from domainlock.training.optimiser import Schedule
from domainlock.training.trainer import Trainer

_POINTS = 10  # In each stage.
_LIVE_IMAGES = 300
_OTHER_IMAGES = 100  # On the map, beside the negatives' parents.


@torch.random.fork_rng(devices=[])
def run_inherit(config: InheritConfig, callback: Callback | None = None) -> tuple[LockedModel, OpenSetResult]:
    """Train an inheritable model, in this process and with no run folder."""
    config, callback = config.located(), callback or Callback()
    plan = callback.earlier_setup.plan if callback.earlier_setup else make_plan(config)
    dataset, settings = _load(config, plan, callback), config.method
    classes, training = len(dataset.classes), rows_of(dataset.sources, "training")
    clusters = settings.negative_classes_for(classes)
    schedule = Schedule(*settings.negative_schedule(classes, plan.frozen))
    kind_of_head = {"frozen": True, "negative_classes": clusters, "narrow": not config.follows_paper}
    experiment = Experiment.of(config, callback, plan, dataset, **kind_of_head)
    network, head, device = experiment.network, experiment.network.inheritable_head, experiment.device
    negatives = f"{settings.negative_count:,} negatives ({settings.negatives}) in {clusters} clusters"
    about = f"{plan}, then {schedule.steps:,} with {negatives}"
    keep_setup(experiment, about, plan.steps + schedule.steps, config.weights_stamp, plan=plan, source=config.title)
    labels, watched = labels_of(training).to(device.where), thinned(rows_of(dataset.sources, "test"), _LIVE_IMAGES)
    augment = paper_augmentation(plan.image_size) if config.augment else None
    sampler = Sampler(device, config.seed, plan.batch_size, augment)

    def balanced(pool: Pool) -> Pool:
        return pool.balanced() if config.balance_classes else pool

    def pretrain(module: nn.Module, source: Pool) -> None:
        first = Schedule(plan.steps, plan.learning_rate, plan.weight_decay)
        if settings.turned_images and not plan.frozen:
            reader = turn_reader(network.backbone.width, classes, device.where)
            trainer = Trainer(module, first, sampler, pretraining_with_turns(source, classes), reader)
        else:
            trainer = Trainer(module, first, sampler, pretraining(source, classes))
        measure = live_measure(trainer, experiment.pool(watched), classes, outputs=classes)  # G_n is untrained.
        callback.point(train(trainer, callback, "Pre-training", measure, _POINTS))

    if not plan.frozen:
        pretrain(nn.Sequential(network.backbone, head), balanced(experiment.pool(training)))
        experiment.cached = experiment.compute_features(on_disk=False)
    copies = range(1, 1 + settings.augmented_copies)
    views = [experiment.cached, *(experiment.compute_features(copy, plan.frozen) for copy in copies)]
    source = balanced(Pool(torch.cat([experiment.pooled(training, view) for view in views]), labels.repeat(len(views))))
    if plan.frozen:
        pretrain(head, source)
    before = Baseline.of(head)
    before["negative.bias"].fill_(-1e4)  # So that the pre-trained network never answers "unknown".
    callback.keep(before)

    callback.begin("Making negatives")
    made, members = clustered_negatives(source, classes, settings, config.seed)
    sample, kept = _for_the_map(experiment, training, settings, made, members)
    update = negative_training(source, Pool(made.features, classes + members), settings.negative_weight)
    trainer, filmed = Trainer(head, schedule, sampler, update), thinned(training, FILMED_IMAGES)
    film = open_set_film(callback, trainer, experiment.features(filmed), captions_of(filmed), kept, classes)
    measure = live_measure(trainer, experiment.pool(watched), classes)
    last = train(trainer, callback, "Training with negatives", measure, _POINTS, plan.steps, film.shoot)
    described = describe_classes(source.inputs[: len(labels)].cpu(), labels.cpu(), classes, head.variation.shape[1])
    for buffer, values in zip((head.prototypes, head.variation), described, strict=True):
        buffer.copy_(values)
    head.likeness.fill_(usual_likeness(plan.backbone, plan.frozen, settings.turned_images))
    head.calibrate(experiment.features(rows_of(dataset.sources, "calibration")), config.refusal_rate)
    model = finish_open_set(experiment)
    for item in filter(None, (sample, kept)):
        callback.keep(item)
    return model, final_result(experiment, model, last)


def _for_the_map(
    experiment: Experiment, training: Selection, settings: VendorSettings, made: Negatives, clusters: Tensor
) -> tuple[MapSample, KeptNegatives | None]:
    """The first negatives, which come in a random order, and their parents. An augmented copy has no picture."""
    starts = np.cumsum([0, *(len(rows) for _, rows in training)])
    rows = (made.parents < int(starts[-1])).all(1).nonzero()[:MOST_NEGATIVES, 0]
    parents = made.parents[rows].cpu()
    places = np.union1d(parents, np.arange(0, starts[-1], math.ceil(starts[-1] / _OTHER_IMAGES)))
    mapped = [
        (split, own[places[(places >= start) & (places < start + len(own))] - start])
        for (split, own), start in zip(training, starts, strict=False)
    ]
    sample = MapSample.of(mapped, labels_of(mapped), experiment.features(mapped))
    recipe, parents = (
        NegativeRecipe(settings.negatives, settings.splice_percent),
        torch.searchsorted(torch.from_numpy(places), parents),
    )
    return sample, KeptNegatives.of_features(recipe, made.features[rows], parents, clusters[rows]) if len(
        rows
    ) else None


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
