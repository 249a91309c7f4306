"""What a frozen backbone makes of each image, computed once for every run that needs it.

A cache file holds the features of some images, and then a digest of each. So a run on other classes of the same
domain, or on a few more images, computes only what is new.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import batched, chain
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from domainlock.data.stack import Stack
from domainlock.models.architecture import OWN
from domainlock.models.device import Device
from domainlock.models.inference import FeatureExtractor
from domainlock.models.network import Network
from domainlock.progress import Progress
from domainlock.storage import CHECKSUM_BYTES, cache_folder, is_whole, short_digest, trim_caches, write_with_checksum
from domainlock.training.augment import AMOUNTS, vary

_CACHE_VERSION = 2  # Raise it when a feature or an augmentation changes.
_IMAGES_AT_ONCE, _IMAGES_IN_A_FILE = 128, 4096
_DIGEST_BYTES = 16
_SMALLEST_MIRRORED = 65  # Pixels. Small images are often digits or letters, which a flip would change.


def paper_augmentation(image_size: int) -> partial[Tensor]:
    return partial(vary, mirror=image_size >= _SMALLEST_MIRRORED)


class FeatureCache:
    """The backbone's weights must not change after the first call."""

    def __init__(self, network: Network, device: Device, on_disk: bool = True) -> None:
        self._network, self._device = network, device
        # A user's code may change while its name and its weights stay the same.
        self._on_disk = on_disk and not network.architecture.backbone.startswith(OWN)
        self._width = sum(network.backbone.widths)

    def features(self, images: Stack, progress: Progress, copy: int = 0) -> Stack:
        """Of the images as they are, or of their augmented copy of that number. -> (n, d)"""
        if not self._on_disk:
            return Stack.spooled(self._compute(images, progress, copy))
        kind = short_digest(repr((_CACHE_VERSION, self._weights, images.shape[1:], self._device, copy)))
        digests = [_digest(image) for part in images.chunks() for image in part]
        missing = {digest: row for row, digest in enumerate(digests)}
        stacks: list[Stack] = []
        held: list[bytes] = []

        def take(path: Path, own: Sequence[bytes]) -> None:
            path.touch()
            with path.open("rb") as file:
                stacks.append(Stack.mapped(file, (len(own), self._width), np.float32))
            held.extend(own)

        for path in sorted((cache_folder() / "features").glob(f"{kind}-*")):
            if not missing.keys().isdisjoint(own := self._digests_in(path)) and is_whole(path):
                take(path, own)
                missing = {digest: missing[digest] for digest in missing.keys() - own}
        rows = sorted(missing.values())
        for start in range(0, len(rows), _IMAGES_IN_A_FILE):
            trim_caches()
            own = [digests[row] for row in rows[start : start + _IMAGES_IN_A_FILE]]
            path = cache_folder() / "features" / f"{kind}-{short_digest(repr(own))}"
            parts = self._compute(images.select(rows), progress, copy, range(start, start + len(own)))
            write_with_checksum(path, chain((part.tobytes() for part in parts), own))
            take(path, own)
        places = {digest: place for place, digest in enumerate(held)}
        return Stack.joined(stacks).select([places[digest] for digest in digests])

    def _digests_in(self, path: Path) -> list[bytes]:
        with suppress(FileNotFoundError), path.open("rb") as file:  # Another process may be trimming the cache.
            count = max(0, path.stat().st_size - CHECKSUM_BYTES) // (4 * self._width + _DIGEST_BYTES)
            file.seek(4 * self._width * count)
            return [file.read(_DIGEST_BYTES) for _ in range(count)]
        return []

    def _compute(
        self, images: Stack, progress: Progress, copy: int, rows: range | None = None
    ) -> Iterator[NDArray[np.float32]]:
        extract = FeatureExtractor(self._network, self._device)
        for some in batched(rows or range(len(images)), _IMAGES_AT_ONCE, strict=False):
            part = self._device.send(torch.from_numpy(pixels := images[list(some)]))
            if copy:
                part = paper_augmentation(images.shape[1])(part, self._device.send(_amounts(pixels, copy)))
            yield extract(part).cpu().numpy()
            progress(some[-1] + 1, len(images))

    @cached_property
    def _weights(self) -> str:
        backbone = self._network.backbone
        return f"{self._network.architecture.rounded} {backbone.stages} {backbone.widths} {backbone.digest()}"


def _digest(image: NDArray[np.uint8]) -> bytes:
    return hashlib.sha256(image.data).digest()[:_DIGEST_BYTES]


def _amounts(images: NDArray[np.uint8], copy: int) -> Tensor:
    """They depend on the image and the copy's number alone, as what is cached must."""
    draws = [np.random.default_rng((copy, *_digest(image))).uniform(-1, 1, AMOUNTS) for image in images]
    return torch.from_numpy(np.stack(draws, axis=1)).float()[..., None, None]
