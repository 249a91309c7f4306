"""Authorized images after an honest change, made from their files."""

from functools import partial

import numpy as np

from domainlock.data.dataset import SplitDomain
from domainlock.data.decoding import Pixels, preprocess
from domainlock.data.entry import read_in_parallel
from domainlock.data.honest_changes import Change, Draw, either_sign
from domainlock.data.selection import Selection
from domainlock.data.stack import Stack
from domainlock.errors import DataError, UnreadableImageError
from domainlock.progress import Progress, silent

_LARGEST = 3  # In multiples of the network's size. A larger file is shrunk first, and a change then shows no less.


def honest_copies(
    selection: Selection, change: Change, reach: float, progress: Progress = silent, copy: int = 0
) -> Stack:
    """One for each row. It depends on the image and on the number of the copy alone."""
    readers = [partial(_changed, split, row, change, reach, copy) for split, rows in selection for row in rows]

    def checked(done: int, result: Pixels | UnreadableImageError) -> Pixels:
        if isinstance(result, UnreadableImageError):
            raise DataError(f"An authorized image has changed since it was read. {result}")
        progress(done, len(readers))
        return result[None]

    return Stack.spooled(checked(*numbered) for numbered in enumerate(read_in_parallel(readers), 1))


def _changed(split: SplitDomain, row: int, change: Change, reach: float, copy: int) -> Pixels:
    size, random = split.images.shape[1], np.random.default_rng((int(split.domain.origins[row]), copy))
    draw = Draw(reach * either_sign(random), random, size)
    return preprocess(change(split.domain.original(row, _LARGEST * size), draw), size)
