"""An audit from start to end: load the model and its images, run each attack, and judge."""

from dataclasses import replace
from pathlib import Path

import torch

from domainlock.attacks import STANDARD
from domainlock.attacks.attack import REFUSED
from domainlock.attacks.remove_guard import RemoveGuard
from domainlock.deciding.model import LockedModel
from domainlock.errors import DataError, ModelError
from domainlock.evaluation.audit import AuditResult, AuditSetup
from domainlock.pipelines.audit.config import AuditConfig
from domainlock.pipelines.audit.images import Origin, load_images
from domainlock.pipelines.audit.trials import Trials
from domainlock.pipelines.callback import Callback
from domainlock.progress import silent

_MOST_REFUSED = 0.5


@torch.random.fork_rng(devices=[])
def run_audit(
    config: AuditConfig, callback: Callback | None = None, origin: Origin | None = None
) -> tuple[LockedModel, AuditResult]:
    """Try to undo the lock of the model file `config.model`, in this process. The model is returned unchanged."""
    config, callback = config.located(), callback or Callback()
    callback.begin("Loading the model")
    model, attacks = LockedModel.load(Path(config.model), config.device), config.chosen_attacks()
    if model.info.kind != "lock":
        raise ModelError(f"{Path(config.model).name} is not a locked model, so there is no lock to audit.")
    baseline = model.network.with_weights(origin.baseline) if origin else None
    dataset, is_held_out = load_images(config, model.info, origin, callback.begin)
    given = dataset.domains[len(config.source) :]
    others = [split for split in given if split.labelled] or given  # Agreement is never averaged with accuracy.
    notes = [f"{split.name} has no labels, and is left out." for split in given if others[0].labelled > split.labelled]
    dataset = replace(dataset, domains=[*dataset.sources, *others])
    trials = Trials(config, model, baseline, dataset, callback.begin("Preparing the attacks"))
    if not is_held_out:
        if (trials.ask(trials.source.images) == REFUSED).double().mean() > max(_MOST_REFUSED, 2 * model.refusal_rate):
            raise DataError("The model refuses most of the source's images, so they are not its authorized domain.")
        notes.append("The source is not known to be the one that the model had, so it may have trained on test images.")
    without_lock = trials.locked._replace(network=baseline) if baseline else trials.control
    (unlocked,) = trials.curve(RemoveGuard(), without_lock, silent)
    if not baseline:
        notes.append("A model file has no baseline, so a briefly trained control stands in for it.")
    if left_out := [attack.name for attack in STANDARD if attack not in map(type, attacks)]:
        notes.append(f"These standard attacks were not tried: {', '.join(left_out)}.")
    setup = AuditSetup(
        unauthorized=[split.name for split in others],
        chance=1 / len(dataset.classes),
        shipped=trials.score(0, trials.ask, trials.ask, trials.targets),
        unlocked=unlocked,
        control=trials.control_words,
        notes=notes,
        measure="accuracy" if others[0].labelled else "agreement",
        images=sum(len(sample.labels) for sample in trials.targets),
        attacks={attack.name: attack.info() for attack in attacks},
        is_partial=bool(left_out),
    )
    if not (findings := list(callback.earlier_points if callback.earlier_setup == setup else ())):
        callback.start_again(None)
    callback.keep(setup)
    for number, attack in list(enumerate(attacks, 1))[len(findings) :]:
        findings.append(trials.run(attack, callback.begin(f"Attack {number} of {len(attacks)}: {attack.title}")))
        callback.point(findings[-1])
    return model, AuditResult.of(setup, findings)
