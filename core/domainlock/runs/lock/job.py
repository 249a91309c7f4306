"""A locking run from start to end: load, train, guard, measure, save."""

from domainlock.data.splits import Splitter, load_splits, save_splits
from domainlock.runs.checkpoints import earlier_setup, require_same_data, start_again
from domainlock.runs.kinds import LockRun
from domainlock.runs.lock.experiment import Experiment
from domainlock.runs.lock.finishing import finish
from domainlock.runs.lock.live import LiveMeasures
from domainlock.runs.lock.shared_baseline import find_baseline, keep_baseline
from domainlock.runs.plan import make_plan
from domainlock.runs.records import DomainSummary, Setup
from domainlock.runs.reporter import Reporter
from domainlock.runs.stages import train_stage
from domainlock.training.device import Device
from domainlock.training.side_by_side import Trainer


def run_lock(run: LockRun, device: Device, reporter: Reporter) -> None:
    config, earlier = run.config, earlier_setup(run, reporter)
    splitter = Splitter(config.seed, config.split_by_group, load_splits(run.split_file))
    experiment = Experiment.load(config, earlier.plan if earlier else make_plan(config), splitter, device, reporter)
    require_same_data(earlier, fingerprint := experiment.dataset.fingerprint + config.weights_stamp)
    save_splits(run.split_file, splitter.splits)
    trainer = experiment.make_trainer(reporter)
    if run.config.share_baseline:
        trainer.finished_baseline = find_baseline(experiment)
    setup = _describe(experiment, trainer, fingerprint)
    if earlier and [domain.training for domain in earlier.domains] != [domain.training for domain in setup.domains]:
        start_again(run.checkpoint_files, "An earlier release had trained on copies of held-out images", reporter)
    run.write(setup)
    live = LiveMeasures(run, experiment, trainer)
    train_stage(run, reporter, "Training", trainer, live.measure, live.points)
    if run.config.share_baseline:
        keep_baseline(experiment, trainer.baseline.module.state_dict())
    finish(run, experiment, trainer, reporter)


def _describe(experiment: Experiment, trainer: Trainer, fingerprint: str) -> Setup:
    dataset = experiment.dataset
    trained_on = {split.name for split in (*dataset.sources, *experiment.seen)}
    return Setup(
        plan=experiment.plan,
        device=str(experiment.device),
        classes=dataset.classes,
        domains=[
            DomainSummary(
                name=split.name,
                authorized=split.authorized,
                training=len(split.training) if split.name in trained_on else 0,
                calibration=len(split.calibration),
                test=len(split.test),
                skipped=split.domain.skipped,
                labelled=split.labelled,
                fingerprint=split.fingerprint,
            )
            for split in dataset.domains
        ],
        notes=dataset.notes,
        shared_steps=trainer.shared_steps,
        fingerprint=fingerprint,
    )
