"""A vendor's run from start to end: pre-train, make negatives, train against them, save."""

import torch
from torch import Tensor, nn

from domainlock.data.dataset import Dataset
from domainlock.data.domain import class_names, load_domain
from domainlock.data.layout import class_key
from domainlock.data.splits import Splitter, load_splits, save_splits
from domainlock.data.stack import Stack
from domainlock.errors import DataError
from domainlock.inheriting.regrouping import class_prototypes
from domainlock.inheriting.vendor import negative_training, pretraining
from domainlock.models.architecture import Architecture
from domainlock.models.network import Network
from domainlock.runs.checkpoints import earlier_setup, require_same_data
from domainlock.runs.kinds import VendorRun
from domainlock.runs.maps.atlas import MOST_IMAGES, Atlas
from domainlock.runs.open_set.config import InheritConfig
from domainlock.runs.open_set.finishing import Trained, live_score, snapshot
from domainlock.runs.open_set.records import OpenSetPoint, OpenSetSetup
from domainlock.runs.plan import Plan, make_plan
from domainlock.runs.reporter import Reporter
from domainlock.runs.selection import calibration_rows, images_of, in_parts, labels_of, picked, thinned, training_rows
from domainlock.runs.stages import Measure, train_stage
from domainlock.training.batches import Pool, Sampler
from domainlock.training.device import Device
from domainlock.training.feature_cache import FeatureCache, paper_augmentation
from domainlock.training.learner import Schedule
from domainlock.training.streaming import Inputs, held

_POINTS = 10  # In each stage.
_LIVE_IMAGES = 300


def run_vendor(run: VendorRun, device: Device, reporter: Reporter) -> None:
    config, earlier = run.config, earlier_setup(run, reporter)
    plan = (earlier and earlier.plan) or make_plan(config)
    splitter = Splitter(config.seed, config.split_by_group, load_splits(run.split_file))
    dataset = _load(config, plan, splitter, reporter)
    setup = _describe(config, plan, dataset, device)
    require_same_data(earlier, setup.fingerprint)
    save_splits(run.split_file, splitter.splits)
    run.write(setup)
    reporter.begin("Loading the pretrained weights" if plan.pretrained else "Building the network")
    torch.manual_seed(config.seed)
    classes = len(dataset.classes)
    architecture = Architecture(
        rounded=config.mixed_precision,
        backbone=plan.backbone,
        image_size=plan.image_size,
        frozen=True,
        classes=classes,
        negative_classes=config.method.negative_classes_for(classes),
    )
    network = device.place(Network(architecture, config.weights or plan.pretrained))
    head = network.inheritable_head
    images = {split.name: split.images for split in dataset.sources}
    training, tests = training_rows(dataset.sources), [(split, split.test) for split in dataset.sources]
    labels, watched = labels_of(training).to(device.where), thinned(tests, _LIVE_IMAGES)
    sampler = Sampler(
        device, config.seed, plan.batch_size, paper_augmentation(plan.image_size) if config.augment else None
    )

    def measure(module: nn.Module, inputs: dict[str, Stack], known_only: bool) -> Measure:
        rows = picked(inputs, watched, device.where)
        # G_n is untrained until there are negatives.
        answering = _KnownOnly(module, classes) if known_only else module
        return lambda step, losses, _: OpenSetPoint(
            step=step, score=live_score(answering, rows, labels_of(watched), classes, device), losses=losses
        )

    def pool(inputs: Inputs, labels: Tensor) -> Pool:
        return Pool(inputs, labels).balanced() if config.balance_classes else Pool(inputs, labels)

    def pretrain(module: nn.Module, source: Pool, inputs: dict[str, Stack]) -> None:
        schedule = Schedule(plan.steps, plan.learning_rate, plan.weight_decay)
        descent = pretraining(module, classes, source, sampler, schedule)
        train_stage(run, reporter, "Pre-training", descent, measure(module, inputs, True), _POINTS)

    if not plan.frozen:
        pretrain(
            nn.Sequential(network.backbone, head),
            pool(held(images_of(training), device.where), labels),
            images,
        )
    cache = FeatureCache(network, device, on_disk=plan.frozen)
    views = [
        {
            name: cache.descriptions(pixels, reporter.begin(f"Computing features of {name}"), copy)
            for name, pixels in images.items()
        }
        for copy in range(1 + config.method.augmented_copies)
    ]
    descriptions = views[0]
    parts = (picked(view, part, device.where) for view in views for part in in_parts(training))
    source = pool(torch.cat([network.features(part).clone() for part in parts]), labels.repeat(len(views)))
    if plan.frozen:
        pretrain(head, source, descriptions)
    before = snapshot(head)
    before["negative.bias"].fill_(-1e4)  # So that the pre-trained network never answers "unknown".

    reporter.begin("Making negatives")
    schedule = Schedule(*config.method.negative_schedule(classes, plan.frozen), weight_decay=0)
    descent = negative_training(head, source, sampler, config.method, schedule)
    train_stage(
        run,
        reporter,
        "Training with negatives",
        descent,
        measure(head, descriptions, False),
        _POINTS,
        plan.steps,
    )

    reporter.begin("Saving")
    head.prototypes.copy_(class_prototypes(source.inputs[: len(labels)], labels, classes))
    calibration = picked(descriptions, calibration_rows(dataset.sources), device.where)
    head.calibrate(calibration, config.refusal_rate)
    Trained(network, device, dataset.classes, dataset.sources, descriptions, before).save(run, None, labels_of(tests))
    mapped = thinned(training, MOST_IMAGES // 2)
    Atlas.of(mapped, labels_of(mapped), picked(descriptions, mapped, device.where)).save(run.atlas_file)


class _KnownOnly(nn.Module):
    def __init__(self, module: nn.Module, classes: int) -> None:
        super().__init__()
        self.module, self.classes = module, classes

    def forward(self, inputs: Tensor) -> Tensor:
        return self.module(inputs)[:, : self.classes]


def _load(config: InheritConfig, plan: Plan, splitter: Splitter, reporter: Reporter) -> Dataset:
    known = set(map(class_key, config.known or ()))
    domains = []
    for location, name in config.names.items():
        others = [label for label in class_names(location) if class_key(label) not in known] if known else []
        domains.append(load_domain(location, name, plan.image_size, reporter.begin(f"Reading {name}"), others))
    dataset = Dataset.build(domains, [], splitter)
    counts = labels_of(training_rows(dataset.sources)).bincount(minlength=len(dataset.classes))
    if counts.min() < 2:  # The model file holds each class's mean, which would be that image's features.
        raise DataError(
            f"The class {dataset.classes[counts.argmin()]} has fewer than two images to train on. "
            "Add images, or leave it out of the known classes."
        )
    return dataset


def _describe(config: InheritConfig, plan: Plan, dataset: Dataset, device: Device) -> OpenSetSetup:
    settings = config.method
    steps, _ = settings.negative_schedule(len(dataset.classes), plan.frozen)
    clusters = settings.negative_classes_for(len(dataset.classes))
    return OpenSetSetup(
        about=f"{plan}, then {steps:,} with {settings.negative_count:,} negatives "
        f"({settings.negatives}) in {clusters} clusters",
        device=str(device),
        classes=dataset.classes,
        steps=plan.steps + steps,
        notes=dataset.notes,
        skipped=[(split.name, *skipped) for split in dataset.domains for skipped in split.domain.skipped],
        fingerprint=dataset.fingerprint + config.weights_stamp,
        plan=plan,
    )
