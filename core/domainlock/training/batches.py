"""Batches drawn and augmented on the device.

What a step draws depends only on the seed, the stream and the step's number. So a resumed run goes on
exactly, and a locked network and its baseline see the same batches.
"""

import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from domainlock.training.augment import AMOUNTS, Augmentation
from domainlock.training.device import Device


class Batch(NamedTuple):
    inputs: Tensor
    labels: Tensor
    rows: Tensor  # Where in its pool each input lies.


@dataclass(frozen=True)
class Pool:
    """Images (n, size, size, 3) or cached descriptions (n, d), with a label each, on the device."""

    inputs: Tensor
    labels: Tensor


@dataclass(frozen=True)
class Sampler:
    device: Device
    seed: int
    batch_size: int
    augment: Augmentation | None = None

    def draw(self, pool: Pool, stream: str, step: int) -> Batch:
        key = (self.seed, zlib.crc32(stream.encode()))
        total = len(pool.inputs)
        epochs, places = np.divmod(step * self.batch_size + np.arange(self.batch_size), total)
        order = [_shuffled(key, epoch, total)[places[epochs == epoch]] for epoch in np.unique(epochs).tolist()]
        rows = self.device.send(torch.from_numpy(np.concatenate(order)))
        inputs = pool.inputs.index_select(0, rows)
        if self.augment and inputs.ndim == 4:
            amounts = np.random.default_rng((*key, 1, step)).uniform(-1, 1, (AMOUNTS, len(rows), 1, 1))
            inputs = self.augment(inputs, self.device.send(torch.from_numpy(amounts).float()))
        return Batch(inputs, pool.labels.index_select(0, rows), rows)


@lru_cache(maxsize=16)
def _shuffled(key: tuple[int, int], epoch: int, total: int) -> NDArray[np.int64]:
    return np.random.default_rng((*key, 0, epoch)).permutation(total)
