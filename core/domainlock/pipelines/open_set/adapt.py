"""A client from start to end: it needs only the vendor's model file and unlabelled images."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from domainlock.data.class_splits import drawn_classes
from domainlock.data.dataset import Dataset, SplitDomain, skipped_note
from domainlock.data.domain import Domain, class_names
from domainlock.data.layout import class_key
from domainlock.data.splits import Splitter
from domainlock.data.target import load_target, split_target
from domainlock.data.thumbnails import data_url
from domainlock.deciding.model import LockedModel
from domainlock.errors import listed
from domainlock.evaluation.open_set import CalledUnknown, OpenSetPoint, OpenSetResult, OpenSetScore
from domainlock.inheriting.client import Client
from domainlock.models.device import Device
from domainlock.pipelines.callback import Callback
from domainlock.pipelines.experiment import Experiment
from domainlock.pipelines.finishing import Baseline, finish_open_set
from domainlock.pipelines.loop import train
from domainlock.pipelines.map.kept_negatives import KeptNegatives
from domainlock.pipelines.map.sample import MOST_IMAGES, MapSample, captions_of
from domainlock.pipelines.open_set.config import AdaptConfig
from domainlock.pipelines.open_set.scoring import (
    FILMED_IMAGES,
    answers_on_test,
    final_result,
    keep_setup,
    live_measure,
    open_set_film,
)
from domainlock.pipelines.open_set.vendors import load_vendor, measure_inheritability
from domainlock.storage import write_atomically
from domainlock.tabular import to_csv
from domainlock.training.batches import Sampler
from domainlock.training.feature_cache import paper_augmentation
from domainlock.training.trainer import Trainer

_POINTS = 20
_LIVE_IMAGES = 400
_UNKNOWNS_SHOWN = 36


class Answers(list[dict[str, object]]):
    """For each of the target's files."""

    file_name: ClassVar[str] = "answers.csv"

    def save(self, path: Path) -> None:
        write_atomically(path, to_csv(self))


class VendorsMap(NamedTuple):
    """From the vendor's run, if that is at hand. It only joins the client's map."""

    sample: MapSample
    negatives: KeptNegatives | None


@torch.random.fork_rng(devices=[])
def run_adapt(
    config: AdaptConfig, callback: Callback | None = None, source: VendorsMap | None = None
) -> tuple[LockedModel, OpenSetResult]:
    """Adapt the model file `config.vendor`, in this process and with no run folder."""
    config, callback = config.located(), callback or Callback()
    callback.begin("Loading the vendor's model")
    vendor = load_vendor(Path(config.vendor), config.device)
    network, classes, device = vendor.network, vendor.classes, Device.choose(config.device, config.mixed_precision)
    experiment = Experiment(config, callback, device, _load(config, vendor, callback), network)
    head, (target,) = network.inheritable_head, experiment.dataset.domains
    every, mapped = [(target, target.test)], [(target, target.test[: MOST_IMAGES * 2 // 3])]
    stacks = [experiment.compute_features(copy) for copy in range(1 + config.frozen * config.method.augmented_copies)]
    experiment.cached, views = stacks[0], torch.stack([experiment.pooled(every, stack) for stack in stacks])
    network.architecture = network.architecture.model_copy(update={"frozen": config.frozen})

    callback.begin("Pseudo-labelling")
    callback.keep(Baseline.of(network.trainable()))
    before = OpenSetScore.of(answers_on_test(experiment).numpy(), target.labels, len(classes))
    inheritability, confidence = measure_inheritability(head, views[0]), head.confidence(views[0])[0]
    unadapted = experiment.features(mapped)
    trainer = _trainer(experiment, config, views)
    origin, steps = " + ".join(vendor.info.authorized), config.method.steps
    work = f"{len(target.test):,} images, {steps:,} steps of {config.batch_size}"
    about = f"{network.architecture.backbone} from {origin}, {'frozen, ' * config.frozen}{work}"
    found = {"inheritability": inheritability, "pseudo_labels": getattr(trainer.state, "pseudo_labels", 0)}
    keep_setup(experiment, about, steps, "", before=before, source=origin, **found)
    if not config.frozen:  # The vendor's features are not those of a backbone that has moved on.
        experiment.cached, source = {}, None
    negatives = source.negatives if source else None
    last = _train(experiment, trainer, negatives)
    experiment.cached = experiment.cached or experiment.compute_features(on_disk=False)

    model, answers = finish_open_set(experiment), answers_on_test(experiment)
    _keep_answers(callback, model, target.domain, answers, confidence)
    known = answers.where(answers < len(classes), -1)[: len(unadapted)]
    own = MapSample.of(mapped, known, experiment.features(mapped), None if config.frozen else unadapted)
    for item in filter(None, (_beside_source(own, source.sample) if source else own, negatives)):
        callback.keep(item)
    return model, final_result(experiment, model, last, before, getattr(trainer.state, "doubts", ()))


def _trainer(experiment: Experiment, config: AdaptConfig, views: Tensor) -> Trainer:
    network, (target,) = experiment.network, experiment.dataset.domains
    client = Client(network.inheritable_head, views, experiment.dataset.classes)
    client = client if config.frozen else replace(client, backbone=network.backbone, images=target.images)
    augment = paper_augmentation(network.architecture.image_size) if config.augment else None
    torch.manual_seed(config.seed)
    return client.trainer(config.method, Sampler(experiment.device, config.seed, config.batch_size, augment))


def _train(experiment: Experiment, trainer: Trainer, negatives: KeptNegatives | None) -> OpenSetPoint:
    (target,), classes, callback = experiment.dataset.domains, len(experiment.dataset.classes), experiment.callback
    watched, filmed = ([(target, target.test[:count])] for count in (_LIVE_IMAGES, FILMED_IMAGES))
    film = open_set_film(callback, trainer, experiment.pool(filmed).inputs, captions_of(filmed), negatives, classes)
    measure = live_measure(trainer, experiment.pool(watched), classes)
    return train(trainer, callback, "Adapting", measure, _POINTS, shoot=film.shoot)


def _load(config: AdaptConfig, vendor: LockedModel, callback: Callback) -> Dataset:
    classes, name, unknown = vendor.classes, config.names[config.target], config.unknown
    keys = set(map(class_key, classes))
    others = [label for label in class_names(config.target) if class_key(label) not in keys]
    if unknown is None and config.unknown_count is not None:
        unknown = tuple(drawn_classes(others, config.unknown_count, config.seed, name))
    domain = load_target(config.target, name, vendor.image_size, classes, unknown, callback.begin(f"Reading {name}"))
    target = split_target(domain, classes, Splitter(config.seed, config.split_by_group))
    content = domain.origins.tobytes() + vendor.network.inheritable_head.known.weight.detach().cpu().numpy().tobytes()
    notes = _notes(target, classes, [label for label in others if unknown is not None and label not in unknown])
    return Dataset(classes, [target], notes, hashlib.sha256(content).hexdigest())


def _notes(target: SplitDomain, classes: list[str], left_out: list[str]) -> list[str]:
    notes = [skipped_note(target.domain)] if target.domain.skipped else []
    present = set(target.labels.tolist())
    if max(present) < 0:
        notes.append(f"{target.name}: no folder is named after a known class, so accuracy cannot be measured.")
    elif missing := [name for position, name in enumerate(classes) if position not in present]:
        notes.append(f"{target.name} has no images of {listed(missing)}, so the measures leave those classes out.")
    return notes + [f"These classes of {target.name} were left out: {listed(left_out)}."] * bool(left_out)


def _keep_answers(callback: Callback, model: LockedModel, domain: Domain, answers: Tensor, confidence: Tensor) -> None:
    table = sorted(zip(domain.files, map(model.class_name, answers.tolist()), confidence.tolist(), strict=True))
    callback.keep(Answers({"file": file, "answer": answer, "inheritability": round(w, 4)} for file, answer, w in table))
    unknown = (answers >= len(model.classes)).nonzero()[:_UNKNOWNS_SHOWN, 0].tolist()
    pictures = [data_url(domain.images[row], 64) for row in unknown]
    callback.keep(CalledUnknown(images=pictures, labels=[domain.labels[row] for row in unknown]))


def _beside_source(own: MapSample, source: MapSample) -> MapSample:
    """The source comes first, where the vendor's negatives look for their parents."""
    captions = [caption._replace(domain=f"{caption.domain} (source)") for caption in source.captions]
    childless = replace(own, parent_classes=torch.full_like(own.parent_classes, -1))
    return MapSample.joined([replace(source, captions=captions), childless])
