"""What a frozen backbone makes of a domain's images, computed once for every run that needs it."""

import hashlib
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from domainlock.data.stack import Stack
from domainlock.models.architecture import OWN
from domainlock.models.device import Device
from domainlock.models.inference import FeatureExtractor
from domainlock.models.network import Network
from domainlock.models.streaming import Streamed
from domainlock.progress import Progress
from domainlock.storage import cache_folder, is_whole, trim_caches, write_with_checksum
from domainlock.training.augment import AMOUNTS, vary

_CACHE_VERSION = 1  # Raise it when a feature or an augmentation changes.
_IMAGES_AT_ONCE = 128
_SMALLEST_MIRRORED = 65  # Pixels. Small images are often digits or letters, which a flip would change.


def paper_augmentation(image_size: int) -> partial[Tensor]:
    return partial(vary, mirror=image_size >= _SMALLEST_MIRRORED)


class FeatureCache:
    """The backbone's weights must not change after the first call."""

    def __init__(self, network: Network, device: Device, on_disk: bool = True) -> None:
        self._network, self._device = network, device
        # A user's code may change while its name and its weights stay the same.
        self._on_disk = on_disk and not network.architecture.backbone.startswith(OWN)

    def features(self, images: Stack, progress: Progress, copy: int = 0) -> Stack:
        """Of the images as they are, or of their augmented copy of that number. -> (n, d)"""
        if not self._on_disk:
            return Stack.spooled(self._compute(images, progress, copy))
        digest = hashlib.sha256()
        for part in images.chunks():
            digest.update(part.data)
        digest.update(repr((_CACHE_VERSION, self._weights, images.shape, self._device, copy)).encode())
        path = cache_folder() / "features" / f"{digest.hexdigest()[:32]}.float32"
        shape = (len(images), sum(self._network.backbone.widths))
        if not is_whole(path):
            trim_caches()
            write_with_checksum(path, (part.tobytes() for part in self._compute(images, progress, copy)))
        path.touch()
        with path.open("rb") as file:
            return Stack.mapped(file, shape, np.float32)

    def _compute(self, images: Stack, progress: Progress, copy: int) -> Iterator[NDArray[np.float32]]:
        random, rows = np.random.default_rng(copy), Streamed(images)
        extract = FeatureExtractor(self._network, self._device)
        for start in range(0, len(images), _IMAGES_AT_ONCE):
            part = self._device.send(rows[start : start + _IMAGES_AT_ONCE])
            if copy:
                amounts = torch.from_numpy(random.uniform(-1, 1, (AMOUNTS, len(part), 1, 1))).float()
                part = paper_augmentation(images.shape[1])(part, self._device.send(amounts))
            yield extract(part).cpu().numpy()
            progress(start + len(part), len(images))

    @cached_property
    def _weights(self) -> str:
        backbone = self._network.backbone
        return f"{self._network.architecture.rounded} {backbone.stages} {backbone.widths} {backbone.digest()}"
