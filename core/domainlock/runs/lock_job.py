"""A locking run from start to end: load, train, guard, measure, save."""

import time

from domainlock.errors import RunError
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.runs.experiment import Experiment
from domainlock.runs.finishing import finish
from domainlock.runs.live import LiveMeasures
from domainlock.runs.plan import make_plan
from domainlock.runs.records import DomainSummary, Setup
from domainlock.runs.reporter import Reporter, StopRequested
from domainlock.runs.run import Run
from domainlock.training.device import Device
from domainlock.training.loop import Trainer

_SECONDS_BETWEEN_CHECKPOINTS = 5.0
_WORK_PER_CHECKPOINT = 50  # Train at least this many times as long as the last checkpoint took.


def run_lock(run: Run, device: Device, reporter: Reporter) -> None:
    earlier = run.setup if run.checkpoint_file.exists() else None
    experiment = Experiment.load(
        run.config, earlier.plan if earlier else make_plan(run.config), device, reporter
    )
    trainer = experiment.make_trainer()
    setup = _describe(experiment, trainer)
    if earlier:
        if earlier.fingerprint != setup.fingerprint:
            raise RunError("The images have changed since the run began. Put them back, or start a new run.")
        trainer.restore(read_tensors(run.checkpoint_file)[0])
    run.rewrite_points([point for point in run.points if point.step <= trainer.done])
    run.write(setup)
    _train(run, experiment, trainer, reporter)
    finish(run, experiment, trainer, reporter)


def _train(run: Run, experiment: Experiment, trainer: Trainer, reporter: Reporter) -> None:
    def checkpoint() -> float:
        """Returns when the next one is due."""
        began = time.monotonic()
        write_tensors(run.checkpoint_file, trainer.state())
        ended = time.monotonic()
        return ended + max(_SECONDS_BETWEEN_CHECKPOINTS, _WORK_PER_CHECKPOINT * (ended - began))

    live = LiveMeasures(run, experiment, trainer)
    progress = reporter.begin("Training")
    due = time.monotonic() + _SECONDS_BETWEEN_CHECKPOINTS
    try:
        while trainer.done < experiment.plan.steps:
            live.after_step(trainer.advance())
            progress(trainer.done, experiment.plan.steps)
            if time.monotonic() >= due:
                due = checkpoint()
    except StopRequested:
        checkpoint()
        raise
    checkpoint()


def _describe(experiment: Experiment, trainer: Trainer) -> Setup:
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
            )
            for split in dataset.domains
        ],
        notes=dataset.notes,
        shared_steps=trainer.shared_steps,
        fingerprint=dataset.fingerprint(),
    )
