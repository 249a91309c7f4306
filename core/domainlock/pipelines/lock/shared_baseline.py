"""Runs that differ only in method or unauthorized domains have the same baseline. A sweep trains it once."""

import hashlib
from contextlib import suppress

from torch import Tensor

from domainlock.errors import ModelError
from domainlock.evaluation.records import Setup
from domainlock.models.architecture import OWN
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.pipelines.lock.config import LockConfig
from domainlock.storage import cache_folder, code_digest


class SharedBaseline:
    def __init__(self, config: LockConfig, setup: Setup) -> None:
        sources = [domain.fingerprint for domain in setup.domains if domain.authorized]
        facts = code_digest(), sources, setup.plan, setup.device, config.seed, config.augment, config.balance_classes
        more = config.weights_stamp, config.tolerance, config.preset
        name = hashlib.sha256(repr((*facts, *more)).encode()).hexdigest()[:32]
        self._file = cache_folder() / "baselines" / f"{name}.safetensors"
        is_own = setup.plan.backbone.startswith(OWN)  # The name may mean other code.
        self._wanted = config.share_baseline and not is_own

    def find(self) -> dict[str, Tensor] | None:
        with suppress(ModelError):
            if self._wanted and (weights := read_tensors(self._file)[0]):
                self._file.touch()
                return weights
        return None

    def keep(self, weights: dict[str, Tensor]) -> None:
        if self._wanted and not self._file.exists():
            write_tensors(self._file, weights)
