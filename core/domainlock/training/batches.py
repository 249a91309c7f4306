"""Batches drawn and augmented on the device.

What a step draws depends only on the seed, the stream and the step's number. So a resumed run goes on
exactly, and a locked network and its baseline see the same batches.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from domainlock.models.device import Device
from domainlock.models.streaming import Inputs
from domainlock.training.augment import AMOUNTS, Augmentation


class Batch(NamedTuple):
    inputs: Tensor
    labels: Tensor
    rows: Tensor  # Where in its pool each input lies.


@dataclass(frozen=True)
class Pool:
    """Images (n, size, size, 3) or cached features (n, d), with a label each, on the device."""

    inputs: Inputs
    labels: Tensor
    epoch: Tensor | None = None  # The rows that one epoch draws, if not each once.

    def balanced(self) -> Pool:
        """An image of a rare class is drawn as many times an epoch as its class fits into one of the mean size."""
        sizes = self.labels.bincount()
        repeats = (len(self.labels) // (sizes > 0).sum() // sizes[self.labels]).clamp(min=1)
        return replace(self, epoch=torch.repeat_interleave(repeats)) if repeats.max() > 1 else self


@dataclass(frozen=True)
class Sampler:
    device: Device
    seed: int
    batch_size: int
    augment: Augmentation | None = None

    def draw(self, pool: Pool, stream: str, step: int) -> Batch:
        batch = self.pick(pool, stream, step)
        return batch._replace(inputs=self.augmented(batch.inputs, stream, step))

    def pick(self, pool: Pool, stream: str, step: int, count: int | None = None) -> Batch:
        """Without augmentation."""
        rows = self.rows(len(pool.inputs if pool.epoch is None else pool.epoch), stream, step, count or self.batch_size)
        rows = rows if pool.epoch is None else pool.epoch.index_select(0, rows)
        return Batch(pool.inputs.index_select(0, rows), pool.labels.index_select(0, rows), rows)

    def rows(self, total: int, stream: str, step: int, count: int) -> Tensor:
        """Each epoch has every row once."""
        key = self._key(stream)
        epochs, places = np.divmod(step * count + np.arange(count), total)
        order = [_shuffled(key, epoch, total)[places[epochs == epoch]] for epoch in np.unique(epochs).tolist()]
        return self.device.send(torch.from_numpy(np.concatenate(order)))

    def augmented(self, inputs: Tensor, stream: str, step: int) -> Tensor:
        if not self.augment or inputs.ndim != 4:
            return inputs
        return self.augment(inputs, self.uniform(stream, step, -1, 1, (AMOUNTS, len(inputs), 1, 1)))

    def uniform(self, stream: str, step: int, low: float, high: float, shape: tuple[int, ...]) -> Tensor:
        values = np.random.default_rng((*self._key(stream), 1, step)).uniform(low, high, shape)
        return self.device.send(torch.from_numpy(values).float())

    def _key(self, stream: str) -> tuple[int, int]:
        return self.seed, zlib.crc32(stream.encode())


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """torch's generator starts from the seed, and is put back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def first_of_each_class(labels: Tensor, count: int) -> Tensor:
    """Rows, which come in a random order already."""
    ordered, rows = labels.sort(stable=True)
    places = torch.arange(len(labels)) - torch.searchsorted(ordered, ordered)
    return rows[places < count].sort().values


@lru_cache(maxsize=16)
def _shuffled(key: tuple[int, int], epoch: int, total: int) -> NDArray[np.int64]:
    return np.random.default_rng((*key, 0, epoch)).permutation(total)
