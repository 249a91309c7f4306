"""A client's run from start to end: it needs only the vendor's model file and unlabelled images."""

import filecmp
import hashlib
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from domainlock.data.dataset import SplitDomain, skipped_note
from domainlock.data.splits import Splitter
from domainlock.data.target import load_target, split_target
from domainlock.data.thumbnails import data_url
from domainlock.deciding.decision import to_csv
from domainlock.deciding.model import LockedModel
from domainlock.inheriting.client import Client
from domainlock.runs.checkpoints import earlier_setup, require_same_data
from domainlock.runs.kinds import ClientRun, VendorRun
from domainlock.runs.maps.atlas import MOST_IMAGES, Atlas
from domainlock.runs.open_set.finishing import Trained, live_score, score, snapshot
from domainlock.runs.open_set.records import CalledUnknown, OpenSetPoint, OpenSetSetup
from domainlock.runs.open_set.vendors import load_vendor, measure_inheritability
from domainlock.runs.reporter import Reporter
from domainlock.runs.stages import train_stage
from domainlock.storage import write_atomically
from domainlock.training.batches import Sampler
from domainlock.training.device import Device
from domainlock.training.feature_cache import FeatureCache
from domainlock.training.streaming import Streamed

_POINTS = 15
_LIVE_IMAGES = 500
_UNKNOWNS_SHOWN = 36


def run_client(run: ClientRun, device: Device, reporter: Reporter) -> None:
    config, earlier = run.config, earlier_setup(run, reporter)
    reporter.begin("Loading the vendor's model")
    original = _original_vendor(run)
    vendor = load_vendor(original or run.vendor_file, config.device)
    network, classes = vendor.network, vendor.info.classes
    head, name = network.inheritable_head, config.names[config.target]
    reading = reporter.begin(f"Reading {name}")
    domain = load_target(config.target, name, network.architecture.image_size, classes, config.unknown, reading)
    target = split_target(domain, classes, Splitter(config.seed, config.split_by_group))
    fingerprint = hashlib.sha256(
        domain.origins.tobytes() + head.known.weight.detach().cpu().numpy().tobytes()
    ).hexdigest()
    require_same_data(earlier, fingerprint)

    cache = FeatureCache(network, device)
    stacks = [
        cache.descriptions(domain.images, reporter.begin(f"Computing features of {name}"), copy)
        for copy in range(1 + config.method.augmented_copies)
    ]
    views = [Streamed(stack, device.where)[:] for stack in stacks]
    descriptions, labels = views[0], torch.from_numpy(target.labels)
    reporter.begin("Pseudo-labelling")
    head_before, before = snapshot(head), score(network, descriptions, labels)
    confidence = head.confidence(descriptions)[0]
    inheritability = measure_inheritability(head, descriptions)
    client = Client(
        head,
        torch.stack([network.features(view) for view in views]),
        Sampler(device, config.seed, config.batch_size),
    )
    descent, pseudo_labels = client.adapt(config.method)
    setup = OpenSetSetup(
        about=f"{network.architecture.backbone} from {' + '.join(vendor.info.authorized)}, {len(labels):,} images, "
        f"{config.method.steps:,} steps of {config.batch_size}",
        device=str(device),
        classes=classes,
        steps=config.method.steps,
        notes=_notes(target, classes),
        skipped=[(name, *skipped) for skipped in domain.skipped],
        fingerprint=fingerprint,
        inheritability=inheritability,
        before=before,
        pseudo_labels=pseudo_labels,
    )
    run.write(setup)

    def measure(step: int, losses: dict[str, float], _: object) -> OpenSetPoint:
        watched = live_score(head, client.features[:_LIVE_IMAGES], labels[:_LIVE_IMAGES], len(classes), device)
        return OpenSetPoint(step=step, score=watched, losses=losses)

    train_stage(run, reporter, "Adapting", descent, measure, _POINTS)
    reporter.begin("Saving")
    Trained(network, device, classes, [target], {name: stacks[0]}, head_before).save(run, before, labels)
    answers = network.answers(descriptions).cpu()
    _save_answers(run, vendor, target, answers, confidence)
    _atlas(original, target, descriptions, answers.where(answers < len(classes), -1)).save(run.atlas_file)


def _original_vendor(run: ClientRun) -> Path | None:
    """The run or file that was given, if it still holds the model that the client kept."""
    given = Path(run.config.vendor)
    file = VendorRun(given).model_file if given.is_dir() else given
    return given if file.is_file() and filecmp.cmp(file, run.vendor_file, shallow=False) else None


def _notes(target: SplitDomain, classes: list[str]) -> list[str]:
    notes = [skipped_note(target.domain)] if target.domain.skipped else []
    present = set(target.labels.tolist())
    if max(present) < 0:
        notes.append(f"{target.name}: no folder is named after a known class, so accuracy cannot be measured.")
    elif missing := [name for position, name in enumerate(classes) if position not in present]:
        notes.append(f"{target.name} has no images of {', '.join(missing)}. Adaptation expects every known class.")
    return notes


def _save_answers(run: ClientRun, model: LockedModel, target: SplitDomain, answers: Tensor, confidence: Tensor) -> None:
    domain = target.domain
    rows = sorted(zip(domain.files, answers.tolist(), confidence.tolist(), strict=True))
    table = to_csv(
        {"file": file, "answer": model.class_name(answer), "inheritability": round(w, 4)} for file, answer, w in rows
    )
    write_atomically(run.answers_file, table.encode("utf-8-sig", "replace"))
    unknown = (answers >= len(model.info.classes)).nonzero()[:_UNKNOWNS_SHOWN, 0].tolist()
    run.write(
        CalledUnknown(
            images=[data_url(domain.images[row], 64) for row in unknown],
            labels=[domain.labels[row] for row in unknown],
        )
    )


def _atlas(vendor: Path | None, target: SplitDomain, descriptions: Tensor, known_answers: Tensor) -> Atlas:
    """Source images join the map only if the vendor's whole run is at hand. Adapting never reads them."""
    rows = target.test[: MOST_IMAGES * 2 // 3]
    own = Atlas.of([(target, rows)], known_answers[rows], descriptions[rows])
    if vendor is None or not (file := VendorRun(vendor).atlas_file).exists():
        return own
    source = Atlas.load(file)
    captions = [caption._replace(domain=f"{caption.domain} (source)") for caption in source.captions]
    return Atlas.joined([replace(source, captions=captions), replace(own, parent_classes=torch.full((len(rows),), -1))])
