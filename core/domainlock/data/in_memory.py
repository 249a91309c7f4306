"""Images that a Python program holds: arrays, tensors and torch Datasets."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from PIL import Image

from domainlock.data.decoding import as_rgb
from domainlock.data.limits import require_few_files
from domainlock.data.uploads import keep_files
from domainlock.errors import DataError


@runtime_checkable
class Array(Protocol):
    """A NumPy array or a torch tensor."""

    @property
    def ndim(self) -> int: ...

    def __array__(self) -> Any: ...


class Examples(Protocol):
    """A torch Dataset, or anything else whose items are images or (image, label) pairs."""

    def __getitem__(self, index: Any, /) -> Any: ...


def as_image(picture: Any) -> Image.Image:
    """From whole numbers between 0 and 255, or fractions between 0 and 1, with the channels first, last or absent."""
    if isinstance(picture, Image.Image):
        return picture
    if not isinstance(picture, Array):
        raise DataError(f"A {type(picture).__name__} is no image. Give Pillow images, arrays or tensors.")
    values = _numbers(picture)
    if values.ndim == 3 and len(values) in (1, 3) and (hasattr(picture, "detach") or values.shape[2] not in (1, 3, 4)):
        values = np.moveaxis(values, 0, 2)
    if not values.size or values.ndim < 2 or values.shape[2:] not in ((), (1,), (3,), (4,)):
        raise DataError(f"An image has a height, a width, and 1, 3 or 4 channels. This has the shape {values.shape}.")
    white = 1 if values.dtype.kind in "fb" else 255
    if values.dtype != np.uint8 and not -1e-3 <= values.min() <= values.max() <= white + 1e-3:
        raise DataError(
            f"An image of {values.dtype} runs from 0 to {white}, and this one from {values.min():.3g} to "
            f"{values.max():.3g}. Give images that are not normalised: the network does that itself."
        )
    pixels = np.rint(255.0 * values.astype(np.float32)) if white == 1 else values
    return Image.fromarray(pixels.astype(np.uint8).reshape(values.shape[: 2 if values.shape[2:] == (1,) else 3]))


def is_in_memory(domain: Any) -> bool:
    """A pair of arrays is one domain, where a pair of paths or of Datasets is two."""
    if not isinstance(domain, list | tuple):
        return hasattr(domain, "__getitem__") and not isinstance(domain, str | bytes | dict)
    is_pair = len(domain) == 2 and isinstance(domain[0], Array | list | tuple) and _are_labels(domain[1])
    return bool(domain) and (is_pair or _is_one_image(domain[0]) or _is_example(domain[0]))


def stored(domain: Any) -> Path:
    """A lossless copy among the uploads. A worker, a resume and an audit then read it as any other archive."""
    return keep_files("arrays" if isinstance(domain, list | tuple | Array) else type(domain).__name__, _files(domain))


def _files(domain: Any) -> Iterator[tuple[str, bytes]]:
    holder = domain
    while not hasattr(holder, "classes") and hasattr(holder, "dataset"):  # A Subset.
        holder = holder.dataset
    names, rows = getattr(holder, "classes", None), []
    if isinstance(domain, list | tuple) and len(domain) == 2 and _are_labels(domain[1]):
        if len(domain[0]) != len(domain[1]):
            raise DataError(f"There are {len(domain[0]):,} images, and {len(domain[1]):,} labels.")
        domain = list(zip(*domain, strict=True))
    items = map(domain.__getitem__, range(len(domain))) if hasattr(domain, "__len__") else domain
    for number, item in enumerate(items):
        require_few_files(number + 1, "The Dataset")
        picture, label = item[:2] if isinstance(item, list | tuple) and len(item) > 1 else (item, None)
        image = as_rgb(as_image(picture[0] if isinstance(picture, tuple) else picture))
        image.save(file := io.BytesIO(), "PNG", compress_level=1, icc_profile=None)
        yield (path := f"{number:06}.png"), file.getvalue()
        if label is not None:
            if (value := _numbers(label)).size != 1:
                raise DataError(f"A label is one number or name, and that of image {number} has {value.size}.")
            is_index = names is not None and value.dtype.kind in "iu" and 0 <= value.item() < len(names)
            rows.append((path, names[value.item()] if names is not None and is_index else value.item()))
    if rows:
        csv.writer(table := io.StringIO()).writerows([("path", "label"), *rows])
        yield "labels-from-python.csv", table.getvalue().encode()


def _numbers(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):
        values = (values.float() if values.is_floating_point() else values).detach().cpu()
    return np.asarray(values)


def _are_labels(values: Any) -> bool:
    if isinstance(values, Array):
        return values.ndim == 1 or (values.ndim == 2 and np.shape(values)[1] == 1)
    return isinstance(values, list | tuple | range) and all(np.isscalar(value) for value in values)


def _is_one_image(item: Any) -> bool:
    return isinstance(item, Image.Image) or (isinstance(item, Array) and item.ndim in (2, 3))


def _is_example(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and _is_one_image(item[0]) and not _are_labels(item[1])
