"""A client from start to end: it needs only the vendor's model file and unlabelled images."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor

from domainlock.data.dataset import Dataset, SplitDomain, skipped_note
from domainlock.data.splits import Splitter
from domainlock.data.target import load_target, split_target
from domainlock.data.thumbnails import data_url
from domainlock.deciding.model import LockedModel
from domainlock.evaluation.open_set import CalledUnknown, OpenSetResult, OpenSetScore
from domainlock.inheriting.client import Client
from domainlock.models.device import Device
from domainlock.models.streaming import Streamed
from domainlock.pipelines.callback import Callback
from domainlock.pipelines.experiment import Experiment
from domainlock.pipelines.finishing import Baseline, finish_open_set
from domainlock.pipelines.loop import train
from domainlock.pipelines.map.sample import MOST_IMAGES, MapSample
from domainlock.pipelines.open_set.config import AdaptConfig
from domainlock.pipelines.open_set.scoring import final_result, keep_setup, live_measure
from domainlock.pipelines.open_set.vendors import load_vendor, measure_inheritability
from domainlock.storage import write_atomically
from domainlock.tabular import to_csv
from domainlock.training.batches import Pool, Sampler

_POINTS = 15
_LIVE_IMAGES = 500
_UNKNOWNS_SHOWN = 36


class Answers(list[dict[str, object]]):
    """For each of the target's files."""

    file_name: ClassVar[str] = "answers.csv"

    def save(self, path: Path) -> None:
        write_atomically(path, to_csv(self))


@torch.random.fork_rng(devices=[])
def run_adapt(
    config: AdaptConfig, callback: Callback | None = None, source: MapSample | None = None
) -> tuple[LockedModel, OpenSetResult]:
    """Adapt the model file `config.vendor`, in this process and with no run folder. `source` only joins the map."""
    config, callback = config.located(), callback or Callback()
    callback.begin("Loading the vendor's model")
    vendor = load_vendor(Path(config.vendor), config.device)
    device = Device.choose(config.device, config.mixed_precision)
    network, classes, name = vendor.network, vendor.classes, config.names[config.target]
    progress = callback.begin(f"Reading {name}")
    domain = load_target(config.target, name, vendor.image_size, classes, config.unknown, progress)
    head, target = network.inheritable_head, split_target(domain, classes, Splitter(config.seed, config.split_by_group))
    content = domain.origins.tobytes() + head.known.weight.detach().cpu().numpy().tobytes()
    dataset = Dataset(classes, [target], _notes(target, classes), hashlib.sha256(content).hexdigest())
    experiment = Experiment(config, callback, device, dataset, network)
    stacks = [experiment.compute_features(copy) for copy in range(1 + config.method.augmented_copies)]
    experiment.cached, views = stacks[0], [Streamed(stack[name], device.where)[:] for stack in stacks]
    features, labels = views[0], torch.from_numpy(target.labels)

    callback.begin("Pseudo-labelling")
    callback.keep(Baseline.of(head))
    before = OpenSetScore.of(network.read(features).answers.cpu().numpy(), target.labels, len(classes))
    confidence, inheritability = head.confidence(features)[0], measure_inheritability(head, features)
    client = Client(head, torch.stack([network.pooled(view) for view in views]))
    torch.manual_seed(config.seed)
    trainer = client.trainer(config.method, Sampler(device, config.seed, config.batch_size))
    origin, steps = f"{network.architecture.backbone} from {' + '.join(vendor.info.authorized)}", config.method.steps
    about = f"{origin}, {len(labels):,} images, {steps:,} steps of {config.batch_size}"
    found = {"inheritability": inheritability, "pseudo_labels": getattr(trainer.state, "pseudo_labels", 0)}
    keep_setup(experiment, about, steps, "", before=before, **found)
    watched = Pool(client.features[:_LIVE_IMAGES], labels[:_LIVE_IMAGES])
    last = train(trainer, callback, "Adapting", live_measure(trainer, watched, len(classes)), _POINTS)

    model = finish_open_set(experiment)
    answers = network.read(features).answers.cpu()
    table = sorted(zip(domain.files, map(model.class_name, answers.tolist()), confidence.tolist(), strict=True))
    callback.keep(Answers({"file": file, "answer": answer, "inheritability": round(w, 4)} for file, answer, w in table))
    unknown = (answers >= len(classes)).nonzero()[:_UNKNOWNS_SHOWN, 0].tolist()
    pictures = [data_url(domain.images[row], 64) for row in unknown]
    callback.keep(CalledUnknown(images=pictures, labels=[domain.labels[row] for row in unknown]))
    callback.keep(_map_sample(source, target, features, answers.where(answers < len(classes), -1)))
    return model, final_result(experiment, model, last, before)


def _notes(target: SplitDomain, classes: list[str]) -> list[str]:
    notes = [skipped_note(target.domain)] if target.domain.skipped else []
    present = set(target.labels.tolist())
    if max(present) < 0:
        notes.append(f"{target.name}: no folder is named after a known class, so accuracy cannot be measured.")
    elif missing := [name for position, name in enumerate(classes) if position not in present]:
        notes.append(f"{target.name} has no images of {', '.join(missing)}. Adaptation expects every known class.")
    return notes


def _map_sample(source: MapSample | None, target: SplitDomain, features: Tensor, known_answers: Tensor) -> MapSample:
    rows = target.test[: MOST_IMAGES * 2 // 3]
    own = MapSample.of([(target, rows)], known_answers[rows], features[rows])
    if source is None:
        return own
    captions = [caption._replace(domain=f"{caption.domain} (source)") for caption in source.captions]
    childless = replace(own, parent_classes=torch.full((len(rows),), -1))
    return MapSample.joined([replace(source, captions=captions), childless])
