"""What a frozen backbone makes of a domain's images, computed once for every run that needs it."""

import hashlib
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from domainlock.models.network import Network
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.storage import cache_folder
from domainlock.training.augment import AMOUNTS, vary
from domainlock.training.device import Device
from domainlock.training.inference import Progress, describe

_CACHE_VERSION = 1  # Raise it when a description or an augmentation changes.
_IMAGES_AT_ONCE = 128
_SMALLEST_MIRRORED = 65  # Pixels. Small images are often digits or letters, which a flip would change.


def paper_augmentation(image_size: int) -> partial[Tensor]:
    return partial(vary, mirror=image_size >= _SMALLEST_MIRRORED)


class FeatureCache:
    """The backbone's weights must not change after the first call."""

    def __init__(self, network: Network, device: Device, on_disk: bool = True) -> None:
        self._network, self._device, self._on_disk = network, device, on_disk

    def descriptions(self, images: Tensor, progress: Progress, copy: int = 0) -> Tensor:
        """Of the images as they are, or of their augmented copy of that number. -> (n, d)"""
        if not self._on_disk:
            return self._compute(images, progress, copy)
        digest = hashlib.sha256(images.numpy().data)
        digest.update(repr((_CACHE_VERSION, self._weights, images.shape, self._device, copy)).encode())
        path = cache_folder() / "features" / f"{digest.hexdigest()[:32]}.safetensors"
        if not path.exists():
            write_tensors(path, {"descriptions": self._compute(images, progress, copy)})
        return read_tensors(path)[0]["descriptions"].to(self._device.where)

    def _compute(self, images: Tensor, progress: Progress, copy: int) -> Tensor:
        random, parts = np.random.default_rng(copy), []
        for start in range(0, len(images), _IMAGES_AT_ONCE):
            part = self._device.send(images[start : start + _IMAGES_AT_ONCE])
            if copy:
                amounts = torch.from_numpy(random.uniform(-1, 1, (AMOUNTS, len(part), 1, 1))).float()
                part = paper_augmentation(images.shape[1])(part, self._device.send(amounts))
            parts.append(describe(self._network, part, self._device))
            progress(start + len(part), len(images))
        return torch.cat(parts)

    @cached_property
    def _weights(self) -> str:
        digest = hashlib.sha256()
        for tensor in self._network.backbone.state_dict().values():
            digest.update(tensor.cpu().contiguous().numpy().data)
        return digest.hexdigest()
