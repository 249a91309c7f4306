"""Running a network over many images, without gradients."""

import hashlib
from collections.abc import Callable

import torch
from torch import Tensor

from domainlock.models.network import Network
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.storage import cache_folder
from domainlock.training.device import Device

Progress = Callable[[int, int], None]

_CACHE_VERSION = 1  # Raise it when a description changes.
# A CPU is fastest while a batch's activations fit in its cache; a GPU wants to be filled.
_VALUES_PER_CPU_BATCH = 4 * 224 * 224 * 3
_VALUES_PER_GPU_BATCH = 128 * 224 * 224 * 3


def as_input(rows: Tensor) -> Tensor:
    """Images (n, size, size, 3) become channels-last floats; cached descriptions (n, d) stay as they are."""
    return rows.permute(0, 3, 1, 2).float() if rows.ndim == 4 else rows


@torch.no_grad()
def in_batches(
    function: Callable[[Tensor], Tensor], rows: Tensor, device: Device, progress: Progress = lambda *_: None
) -> Tensor:
    budget = _VALUES_PER_CPU_BATCH if device.where.type == "cpu" else _VALUES_PER_GPU_BATCH
    size = max(1, budget // rows.shape[1:].numel())
    outputs = []
    with device.autocast():
        for start in range(0, len(rows), size):
            outputs.append(function(as_input(device.send(rows[start : start + size]))).float())
            progress(min(start + size, len(rows)), len(rows))
    return torch.cat(outputs)


def describe(
    network: Network, images: Tensor, device: Device, progress: Progress = lambda *_: None
) -> Tensor:
    """(n, size, size, 3) -> (n, d): see `Backbone.describe`."""
    return in_batches(network.eval().backbone.describe, images, device, progress)


def describe_with_cache(network: Network, images: Tensor, device: Device, progress: Progress) -> Tensor:
    """For a frozen, pretrained backbone, whose descriptions every run of the same images can share."""
    digest = hashlib.sha256(images.numpy().data)
    digest.update(repr((_CACHE_VERSION, network.architecture.backbone, images.shape, device)).encode())
    path = cache_folder() / "features" / f"{digest.hexdigest()[:32]}.safetensors"
    if not path.exists():
        write_tensors(path, {"descriptions": describe(network, images, device, progress)})
    return read_tensors(path)[0]["descriptions"].to(device.where)
