"""Running a network over many images, without gradients."""

from collections.abc import Callable

import torch
from torch import Tensor

from domainlock.models.network import Network
from domainlock.training.device import Device
from domainlock.training.streaming import Inputs

Progress = Callable[[int, int], None]

# A CPU is fastest while a batch's activations fit in its cache; a GPU wants to be filled.
_VALUES_PER_CPU_BATCH = 4 * 224 * 224 * 3
_VALUES_PER_GPU_BATCH = 128 * 224 * 224 * 3


def as_input(rows: Tensor) -> Tensor:
    """Images (n, size, size, 3) become channels-last floats; cached descriptions (n, d) stay as they are."""
    return rows.permute(0, 3, 1, 2).float() if rows.ndim == 4 else rows


@torch.no_grad()
def in_batches(
    function: Callable[[Tensor], Tensor], rows: Inputs, device: Device, progress: Progress = lambda *_: None
) -> Tensor:
    budget = _VALUES_PER_CPU_BATCH if device.where.type == "cpu" else _VALUES_PER_GPU_BATCH
    size = max(1, budget // rows.shape[1:].numel())
    outputs = []
    with device.autocast():
        for start in range(0, len(rows), size):
            outputs.append(function(as_input(device.send(rows[start : start + size]))).float())
            progress(min(start + size, len(rows)), len(rows))
    return torch.cat(outputs)


class Describer:
    """Runs a backbone whose weights will not change. (n, size, size, 3) -> (n, d): see `Backbone.describe`."""

    def __init__(self, network: Network, device: Device) -> None:
        self._backbone, self._device = device.place(network.eval().deciding_backbone()), device

    def __call__(self, images: Inputs, progress: Progress = lambda *_: None) -> Tensor:
        return in_batches(self._backbone.describe, images, self._device, progress)
