"""Images as they come back after someone has saved them again. A lock must not mind."""

import io
from collections.abc import Iterator

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

from domainlock.data.decoding import Pixels, preprocess
from domainlock.data.stack import Stack
from domainlock.models.streaming import Inputs, as_stack, held
from domainlock.progress import Progress, silent
from domainlock.training.augment import as_images

_FILTERS = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC)
_LOWEST_QUALITY, _HIGHEST_QUALITY = 70, 95


def resave_all(images: Inputs, progress: Progress, file_side: int | None = None) -> Inputs:
    """However many there are."""

    def parts() -> Iterator[Pixels]:
        before = 0

        def report(done: int, _: int) -> None:
            progress(before + done, len(images))

        for part in as_stack(images).chunks():
            yield resave(torch.from_numpy(part), report, file_side).numpy()
            before += len(part)

    return held(Stack.spooled(parts()))


def resave(images: Tensor, progress: Progress = silent, file_side: int | None = None) -> Tensor:
    """Each image as a JPEG, or enlarged twice, or both. (n, s, s, 3) -> (n, s, s, 3)"""
    side, resaved = images.shape[1], []
    if file_side and file_side < side:
        images = _before_enlarging(images, file_side)
    qualities = torch.randint(_LOWEST_QUALITY, _HIGHEST_QUALITY + 1, (len(images),)).tolist()
    ways = torch.randint(5, (len(images),)).tolist()
    for pixels, quality, way in zip(images.numpy(), qualities, ways, strict=True):
        image = Image.fromarray(pixels)
        if way >= 2:
            image = image.resize((2 * image.width, 2 * image.height), _FILTERS[way % 2])
        if way <= 2:
            file = io.BytesIO()
            image.save(file, "JPEG", quality=quality)
            image = Image.open(file)
        resaved.append(preprocess(image, side))
        progress(len(resaved), len(images))
    return torch.from_numpy(np.stack(resaved))


def _before_enlarging(images: Tensor, file_side: int) -> Tensor:
    """Undoes bilinear enlarging, by least squares. It is the small file that people save again."""
    enlarge = interpolate(torch.eye(file_side)[None], images.shape[1], mode="linear")[0]
    shrink = torch.linalg.pinv(enlarge, rtol=0.3)  # Fainter detail would come back as noise.
    parts = [torch.einsum("nijc,ia,jb->nabc", part.float(), shrink, shrink) for part in images.split(64)]
    return torch.cat([*map(as_images, parts)])
