"""A lock from start to end: load, train, guard, measure."""

import torch

from domainlock.data.dataset import UNLABELLED, Dataset, SplitDomain
from domainlock.data.selection import groups_of, images_of, rows_of, thinned
from domainlock.data.splits import Splitter
from domainlock.deciding.model import LockedModel
from domainlock.errors import DataError
from domainlock.evaluation.records import DomainSummary, Plan, Setup
from domainlock.evaluation.result import Result
from domainlock.models.streaming import Inputs, Streamed, as_stack, held
from domainlock.pipelines.callback import Callback
from domainlock.pipelines.experiment import Experiment
from domainlock.pipelines.finishing import Baseline
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.lock.domains import load_domains
from domainlock.pipelines.lock.guarding import finish_lock
from domainlock.pipelines.lock.honest import score_changes, training_changes
from domainlock.pipelines.lock.mapping import RestyledSample, lock_film
from domainlock.pipelines.lock.measuring import LiveMeasures, score_on
from domainlock.pipelines.lock.shared_baseline import SharedBaseline
from domainlock.pipelines.loop import train
from domainlock.pipelines.map.sample import MapSample
from domainlock.pipelines.plan import make_plan
from domainlock.training.augment import occasional_affine
from domainlock.training.batches import Pool, Sampler
from domainlock.training.feature_cache import FeatureCache
from domainlock.training.honest import FeatureMoves
from domainlock.training.method import Method
from domainlock.training.optimiser import Schedule
from domainlock.training.side_by_side import SideBySide, TrainingData

_STANDARDISING_IMAGES = 8000


@torch.random.fork_rng(devices=[])
def run_lock(config: LockConfig, callback: Callback | None = None) -> tuple[LockedModel, Result]:
    """Train a locked classifier beside its baseline, in this process and with no run folder."""
    config, callback = config.located(), callback or Callback()
    plan = earlier.plan if (earlier := callback.earlier_setup) else make_plan(config)
    sources, others = load_domains(config, plan.image_size, callback.begin)
    callback.begin("Splitting the images")
    dataset = Dataset.build(sources, others, Splitter(config.seed, config.split_by_group, callback.splits()))
    experiment = Experiment.of(config, callback, plan, dataset, class_tokens=plan.frozen, whitened=plan.frozen)
    seen = dataset.domains[len(sources) :][: len(config.seen)]
    setup = Setup(
        plan=plan,
        device=str(experiment.device),
        classes=dataset.classes,
        domains=[DomainSummary.of(split, n < len(sources) + len(seen)) for n, split in enumerate(dataset.domains)],
        notes=dataset.notes,
        shared_steps=config.method.shared_steps(plan.steps),
        fingerprint=experiment.fingerprint(config.weights_stamp),
        tolerance=config.tolerance,
    )
    if earlier and earlier.tolerance is None:
        callback.start_again("An earlier release had begun it with another kind of lock")
    restyled = RestyledSample()
    trainer, shared = _trainer(experiment, config, plan, seen, restyled), SharedBaseline(config, setup)
    trainer.finished_baseline = shared.find()
    callback.keep(setup)

    live = LiveMeasures(experiment, trainer)
    last = train(trainer, callback, "Training", live.measure, live.points, shoot=lock_film(experiment, trainer).shoot)
    trainer.module.load_state_dict(trainer.averaged.module.state_dict())
    shared.keep(weights := Baseline.of(trainer.baseline.averaged.module))
    callback.keep(weights)
    model = finish_lock(experiment, config, seen)
    baseline = model.network if trainer.baseline is trainer else model.network.with_weights(weights)
    scores, samples = zip(*(score_on(experiment, model, baseline, split) for split in dataset.domains), strict=True)
    honest = score_changes(experiment, model, baseline, config.reach)
    result = Result.of(list(scores), len(dataset.classes), model.refusal_rate, model.rate_warning, honest)
    model.verdict = result.with_guard.verdict, result.with_guard.reason
    callback.keep(MapSample.joined(samples))
    restyled.keep(experiment, baseline)
    callback.point(last.with_scores(scores))
    return model, result


def _trainer(
    experiment: Experiment, config: LockConfig, plan: Plan, seen: list[SplitDomain], restyled: RestyledSample
) -> SideBySide:
    network, device, begin = experiment.network, experiment.device, experiment.callback.begin
    training, cache = rows_of(experiment.dataset.sources, "training"), FeatureCache(network, device)
    honest = None if config.follows_paper else training_changes(experiment, config.reach)
    if plan.frozen:
        moves = honest.moves if isinstance(honest, FeatureMoves) else None
        network.head.standardise_on(experiment.features(thinned(training, _STANDARDISING_IMAGES)), moves)

    def encode(images: Inputs, name: str) -> Inputs:
        inputs = as_stack(images)
        if plan.frozen:
            inputs = cache.features(inputs, begin(f"Computing features of the {name} images"))
        return held(inputs, device.where)

    authorized = experiment.pool(training)
    data = TrainingData(
        authorized=authorized.balanced() if config.balance_classes else authorized,
        unauthorized=_unauthorized_pool(experiment, config.method, seen) if seen else None,
        images=Streamed(images_of(training)),
        classes=network.architecture.classes,
        width=network.head.last_layer.in_features,
        device=device,
        begin=begin,
        encode=encode,
        label_smoothing=plan.label_smoothing,
        honest=honest,
        groups=groups_of(training),
        style_widths=network.backbone.widths[:-1] if plan.frozen else (),
        show=restyled.take,
    )
    sampler = Sampler(device, config.seed, plan.batch_size, occasional_affine if config.augment else None)
    schedule = Schedule(plan.steps, plan.learning_rate, plan.weight_decay)
    return SideBySide(network.trainable(), schedule, sampler, data, config.method)


def _unauthorized_pool(experiment: Experiment, method: Method, seen: list[SplitDomain]) -> Pool:
    if empty := [split.name for split in seen if not len(split.training)]:
        raise DataError(f"{empty[0]} has too few different images to train on.")
    if not method.reads_unauthorized_labels:
        pool = experiment.pool(rows_of(seen, "training"))
        return Pool(pool.inputs, torch.full_like(pool.labels, UNLABELLED))
    labelled = [(split, rows[split.labels[rows] >= 0]) for split, rows in rows_of(seen, "training")]
    if empty := [split.name for split, rows in labelled if not len(rows)]:
        raise DataError(
            f"{method.name} needs labels, and {empty[0]} has no folder named after an authorized class. "
            "seal-targeted and tdso need none."
        )
    return experiment.pool(labelled)
