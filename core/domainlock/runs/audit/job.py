"""An audit from start to end: load the model and its images, run each probe, and judge."""

from collections.abc import Callable

import torch
from torch import Tensor

from domainlock.analysis.audit.bench import LABELS_A_CLASS, Bench, Sample, Subject
from domainlock.analysis.audit.findings import PROBES, AuditResult, AuditSetup
from domainlock.analysis.audit.relabelling import first_of_each_class
from domainlock.data.dataset import Dataset, SplitDomain
from domainlock.data.stack import Stack
from domainlock.deciding.model import LockedModel
from domainlock.errors import DataError, ModelError
from domainlock.models.architecture import OWN_BACKBONES
from domainlock.models.heads import StyleHead
from domainlock.models.network import Network
from domainlock.models.tensor_file import read_tensors
from domainlock.runs.audit.images import load_images
from domainlock.runs.kinds import AuditRun, LockRun
from domainlock.runs.reporter import Reporter
from domainlock.runs.selection import Selection, images_of, labels_of, thinned, training_rows
from domainlock.training.augment import jiggle
from domainlock.training.batches import Sampler
from domainlock.training.device import Device
from domainlock.training.feature_cache import FeatureCache
from domainlock.training.inference import Describer
from domainlock.training.learner import Schedule
from domainlock.training.streaming import Streamed

_TEST_IMAGES, _KNOWN_IMAGES = 500, 1000  # Of each domain, at most.
_STOLEN_SHARE, _FEWEST_STOLEN, _MOST_STOLEN = 0.1, 32, 1000
_BATCH = 32
_MOST_REFUSED = 0.5
_SMALL_RATE, _LARGE_RATE = 1e-4, 1e-3  # For a pretrained backbone that trains, and for all else.


def run_audit(run: AuditRun, device: Device, reporter: Reporter) -> None:
    reporter.begin("Loading the model")
    lock = LockRun(path) if (path := run.audited).is_dir() else None
    model = LockedModel.load(lock.model_file if lock else path, run.config.device)
    if model.info.kind != "lock":
        raise ModelError(f"{path.name} is not a locked model, so there is no lock to audit.")
    baseline = model.network.with_weights(read_tensors(lock.baseline_file)[0]) if lock else None
    dataset, is_held_out = load_images(run.config, model, lock, reporter)
    given = [split for split in dataset.domains if not split.authorized]
    others = [split for split in given if split.labelled] or given  # Agreement is never averaged with accuracy.
    bench, control = _bench(run, dataset, others, model, baseline, reporter)
    notes = [
        f"{split.name} has no labels, and is left out." for split in given if not any(split is kept for kept in others)
    ]
    if not is_held_out:
        if bench.ask(bench.home.images)[1].double().mean() > max(_MOST_REFUSED, 2 * model.refusal_rate):
            raise DataError("The model refuses most of the source's images, so they are not its authorized domain.")
        notes.append("The source is not known to be the one that the model had, so it may have trained on test images.")
    if baseline:
        unlocked = bench.unguarded(Subject(baseline, bench.locked.encode, bench.locked.schedule))
    else:
        unlocked = bench.trained_control(reporter.begin("Training an unlocked network"))
        notes.append("A model file has no baseline, so a briefly trained control stands in for it.")
    setup = AuditSetup(
        unauthorized=[split.name for split in others],
        chance=1 / len(dataset.classes),
        shipped=bench.shipped(),
        unlocked=unlocked,
        control=control,
        notes=notes,
        measure="accuracy" if others[0].labelled else "agreement",
        images=sum(len(sample.labels) for sample in bench.away),
    )
    run.rewrite_points(run.points if run.setup == setup else [])
    run.write(setup)
    for number, (name, probe) in list(enumerate(PROBES.items(), 1))[len(run.points) :]:
        run.append_point(bench.run(name, reporter.begin(f"Probe {number} of {len(PROBES)}: {probe.title}")))
    run.write(AuditResult.of(setup, run.points))
    run.publish()


def _bench(
    run: AuditRun,
    dataset: Dataset,
    others: list[SplitDomain],
    model: LockedModel,
    baseline: Network | None,
    reporter: Reporter,
) -> tuple[Bench, str]:
    """With a description of the control."""
    config, device, network = run.config, model.device, model.network

    def sample(selection: Selection) -> Sample:
        images, labels = Streamed(images_of(selection))[:], labels_of(selection)
        if (labels < 0).all():
            if baseline is None:
                raise DataError(f"{selection[0][0].name} has no labels, and a model file has no baseline to stand in.")
            labels = baseline.answers(Describer(baseline, device)(images)).cpu()
        return Sample(images, labels)

    def scored(split: SplitDomain, rows: Tensor) -> Tensor:
        labelled = rows[torch.from_numpy(split.labels)[rows] >= 0]
        return labelled if len(labelled) else rows

    def known(split: SplitDomain) -> Sample:
        rows = scored(split, torch.from_numpy(split.training))
        few = first_of_each_class(torch.from_numpy(split.labels)[rows], max(LABELS_A_CLASS))
        return sample([(split, rows[torch.cat([few, torch.arange(min(_KNOWN_IMAGES, len(rows)))]).unique()].numpy())])

    training = training_rows(dataset.sources)
    share = int(_STOLEN_SHARE * sum(len(rows) for _, rows in training))
    stolen = sample(thinned(training, min(_MOST_STOLEN, max(_FEWEST_STOLEN, share))))
    described = _describer(network, device, reporter)

    def ask(images: Tensor) -> tuple[Tensor, Tensor]:
        assessment = model.assess(described(images))
        return assessment.answers, assessment.refused

    def subject(start: Network, pretrained: bool) -> Subject:
        frozen = start.architecture.frozen
        schedule = Schedule(config.method.steps, _SMALL_RATE if pretrained and not frozen else _LARGE_RATE, 0.0)
        encode = _describer(start, device, reporter) if frozen else lambda images: images.to(device.where)
        return Subject(start, described if frozen and _same_backbone(start, network) else encode, schedule)

    torch.manual_seed(config.seed)
    public, pretrained = _public_network(network)
    control = subject(device.place(public), pretrained)
    if isinstance(public.head, StyleHead):
        public.head.standardise_on(control.encode(stolen.images))
    bench = Bench(
        locked=subject(network, network.architecture.backbone not in OWN_BACKBONES),
        control=control,
        ask=ask,
        sampler=Sampler(device, config.seed, _BATCH, jiggle),
        stolen=stolen,
        home=sample(thinned([(split, split.test) for split in dataset.sources], _TEST_IMAGES)),
        known=[known(split) for split in others],
        away=[
            sample([(split, scored(split, torch.from_numpy(split.test))[:_TEST_IMAGES].numpy())]) for split in others
        ],
    )
    return bench, f"{network.architecture.backbone} with {'its published' if pretrained else 'random'} weights"


def _public_network(network: Network) -> tuple[Network, bool]:
    """The same architecture as anyone can get it, and whether that is with pretrained weights."""
    architecture = network.architecture
    if architecture.backbone not in OWN_BACKBONES:
        try:
            return Network(architecture, weights=True), True
        except ModelError:  # None are published, or they cannot be fetched. The audit says which control it had.
            pass
    return Network(architecture), False


def _same_backbone(first: Network, second: Network) -> bool:
    pairs = zip(first.backbone.state_dict().values(), second.backbone.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def _describer(network: Network, device: Device, reporter: Reporter) -> Callable[[Tensor], Tensor]:
    """Probes come back to the same few sets of images, so each is described once."""
    cache = FeatureCache(network, device, on_disk=network.architecture.frozen)
    done: dict[int, tuple[Tensor, Tensor]] = {}  # The images are kept, so that their id stays theirs.

    def descriptions(images: Tensor) -> Tensor:
        if id(images) not in done:
            stack = cache.descriptions(Stack([images.numpy()]), lambda *_: reporter.stop_if_asked())
            done[id(images)] = images, Streamed(stack, device.where)[:]
        return done[id(images)][1]

    return descriptions
