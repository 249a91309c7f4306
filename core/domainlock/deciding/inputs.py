"""Everything that a caller may hand over to be checked, as named sources of pixels."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
from PIL import Image

from domainlock.data.archives import zip_entries
from domainlock.data.decoding import Pixels, pixels_of, preprocess
from domainlock.data.files import file_entry, holds_files, list_files
from domainlock.data.in_memory import Array, as_image
from domainlock.errors import DataError, UnreadableImageError

Picture = bytes | Image.Image | Array
Item = str | os.PathLike[str] | Picture | tuple[str, Picture]


class Input(NamedTuple):
    name: str
    pixels: Callable[[int], Pixels]  # At a given size.


def gather(images: Item | Iterable[Item]) -> list[Input]:
    """A path may be an image, a folder or an archive. A `(name, picture)` pair names a picture or zip in memory."""
    is_stack = isinstance(images, Array) and images.ndim == 4
    is_single = isinstance(images, str | os.PathLike | Picture) or _is_named_picture(images)
    items = images if isinstance(images, Iterable) and (is_stack or not is_single) else [images]
    return [found for index, item in enumerate(items) for found in _expand(item, index)]


def _is_named_picture(item: object) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str) and isinstance(item[1], Picture)


def _expand(item: object, index: int) -> Iterator[Input]:
    if isinstance(item, str | os.PathLike):
        yield from _from_path(Path(item).expanduser())
        return
    name, picture = item if isinstance(item, tuple) and _is_named_picture(item) else (f"image {index}", item)
    if isinstance(picture, bytes):
        yield from _from_bytes(name, picture)
        return
    if isinstance(picture, np.ndarray) and picture.ndim == 3 and picture.shape[2] > 4:  # It may be several grey images.
        raise DataError(f"An array of shape {picture.shape} is no image. Give several as (n, height, width, channels).")
    image = as_image(picture)
    image.load()  # Pillow reads lazily, which is not safe from several threads.
    yield Input(name, lambda size: preprocess(image, size))


def _from_bytes(name: str, content: bytes) -> list[Input]:
    if not content.startswith(b"PK") or not name.lower().endswith(".zip"):
        return [Input(name, partial(pixels_of, content))]
    try:
        inside = [Input(f"{name}/{entry.name}", entry.pixels) for entry in zip_entries(content, name)]
    except DataError as error:
        return [Input(name, partial(_unreadable, str(error)))]
    return inside or [Input(name, partial(_unreadable, "The zip holds no files."))]


def _unreadable(reason: str, size: int) -> NoReturn:
    raise UnreadableImageError(reason)


def _from_path(path: Path) -> Iterator[Input]:
    if not path.exists():
        raise DataError(f"There is no file or folder {path}.")
    if not holds_files(path):
        yield Input(str(path), file_entry(path, (path.name,)).pixels)
        return
    entries = list_files(path)
    if not entries:
        raise DataError(f"{path} holds no files.")
    for entry in entries:
        yield Input(str(path.joinpath(*entry.parts)), entry.pixels)
