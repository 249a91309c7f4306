"""Runs that differ only in method or unauthorized domains have the same baseline. A sweep trains it once."""

import hashlib
from pathlib import Path

from torch import Tensor

from domainlock.errors import ModelError
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.runs.lock.experiment import Experiment
from domainlock.storage import cache_folder, code_digest


def find_baseline(experiment: Experiment) -> dict[str, Tensor] | None:
    try:
        weights = read_tensors(file := _file(experiment))[0]
    except ModelError:
        return None
    file.touch()
    return weights


def keep_baseline(experiment: Experiment, weights: dict[str, Tensor]) -> None:
    """Without the refusal layer, which a baseline never trains, and which only some methods have."""
    if not (file := _file(experiment)).exists():
        write_tensors(file, {name: tensor for name, tensor in weights.items() if "refusal." not in name})


def _file(experiment: Experiment) -> Path:
    config = experiment.config
    facts = (
        code_digest(),
        [split.fingerprint for split in experiment.dataset.sources],
        experiment.plan,
        str(experiment.device),
        config.seed,
        config.augment,
        config.balance_classes,
        config.weights_stamp,
    )
    return cache_folder() / "baselines" / f"{hashlib.sha256(repr(facts).encode()).hexdigest()[:32]}.safetensors"
