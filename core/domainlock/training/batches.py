"""Batches drawn and augmented on the device.

What a step draws depends only on the seed, the stream and the step's number. So a resumed run goes on
exactly, and a locked network and its baseline see the same batches.
"""

import math
import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from domainlock.training.device import Device

_MAX_ZOOM = 0.15
_MAX_TURN = math.radians(10)
_MAX_SHIFT = 0.08  # Of the image's side.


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
    augment: bool

    def draw(self, pool: Pool, stream: str, step: int) -> Batch:
        key = (self.seed, zlib.crc32(stream.encode()))
        total = len(pool.inputs)
        epochs, places = np.divmod(step * self.batch_size + np.arange(self.batch_size), total)
        order = [
            _shuffled(key, epoch, total)[places[epochs == epoch]] for epoch in np.unique(epochs).tolist()
        ]
        rows = self.device.send(torch.from_numpy(np.concatenate(order)))
        inputs = pool.inputs.index_select(0, rows)
        if self.augment and inputs.ndim == 4:
            amounts = np.random.default_rng((*key, 1, step)).uniform(-1, 1, (4, len(rows), 1, 1))
            inputs = jiggle(inputs, self.device.send(torch.from_numpy(amounts).float()))
        return Batch(inputs, pool.labels.index_select(0, rows), rows)


def jiggle(images: Tensor, amounts: Tensor) -> Tensor:
    """Zoom, turn and shift each image by its amounts in [-1, 1]. (n, s, s, 3), (4, n, 1, 1) -> (n, s, s, 3)

    Pixels are moved and never blended: a blur would be a change of domain.
    """
    count, side = images.shape[:2]
    zoom, turn, down, right = amounts
    centre = (side - 1) / 2
    across = torch.arange(side, device=images.device) - centre
    cos, sin = ((1 + _MAX_ZOOM * zoom) * trig(_MAX_TURN * turn) for trig in (torch.cos, torch.sin))

    def nearest(offset: Tensor) -> Tensor:
        return (offset + centre).round_().clamp_(0, side - 1).long()

    rows = nearest(cos * across[:, None] + _MAX_SHIFT * side * down + sin * across)
    columns = nearest(cos * across + _MAX_SHIFT * side * right - sin * across[:, None])
    sources = (rows * side + columns).view(count, -1, 1).expand(-1, -1, 3)
    return images.flatten(1, 2).gather(1, sources).view_as(images)


@lru_cache(maxsize=16)
def _shuffled(key: tuple[int, int], epoch: int, total: int) -> NDArray[np.int64]:
    return np.random.default_rng((*key, 0, epoch)).permutation(total)
