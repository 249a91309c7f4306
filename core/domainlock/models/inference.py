"""Running a network over many images, without gradients."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from domainlock.models.device import Device
from domainlock.models.heads import Output
from domainlock.models.network import Network, read
from domainlock.models.streaming import Inputs
from domainlock.progress import Progress, silent

# A CPU is fastest while a batch's activations fit in its cache; a GPU wants to be filled.
_VALUES_PER_CPU_BATCH = 4 * 224 * 224 * 3
_VALUES_PER_GPU_BATCH = 128 * 224 * 224 * 3


def as_input(rows: Tensor) -> Tensor:
    """Images (n, size, size, 3) become channels-last floats; cached features (n, d) stay as they are."""
    return rows.permute(0, 3, 1, 2).float() if rows.ndim == 4 else rows


@torch.no_grad()
def in_batches(
    function: Callable[[Tensor], Tensor], rows: Inputs, device: Device, progress: Progress = silent
) -> Tensor:
    budget = _VALUES_PER_CPU_BATCH if device.where.type == "cpu" else _VALUES_PER_GPU_BATCH
    size = max(1, budget // rows.shape[1:].numel())
    outputs = []
    with device.autocast():
        for start in range(0, len(rows), size):
            outputs.append(function(as_input(device.send(rows[start : start + size]))).float())
            progress(min(start + size, len(rows)), len(rows))
    return torch.cat(outputs)


def predict(trainable: nn.Module, inputs: Inputs, device: Device, pick: Callable[[Output], Tensor]) -> Tensor:
    """What `pick` takes of each output, as floats. The module is left in the mode that it had."""
    was_training = next(trainable.children(), trainable).training
    trainable.eval()
    picked = in_batches(lambda part: pick(read(trainable, part)), inputs, device)
    trainable.train(was_training)
    return picked


class FeatureExtractor:
    """Runs a backbone whose weights will not change. (n, size, size, 3) -> (n, d): see `Backbone.features`."""

    def __init__(self, network: Network, device: Device) -> None:
        self._backbone, self._device = device.place(network.eval().deciding_backbone()), device

    def __call__(self, images: Inputs, progress: Progress = silent) -> Tensor:
        return in_batches(self._backbone.features, images, self._device, progress)

    def patches(self, images: Inputs) -> Tensor:
        """On the host. See `Backbone.patches`."""
        return in_batches(self._backbone.patches, images, self._device).cpu()
