"""Authorized images after an honest change, made from their files."""

from collections.abc import Sequence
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

Variant = tuple[Change, int]  # A change, and a number that sets its random draws.


def honest_copies(
    selection: Selection, variants: Sequence[Variant], reach: float, progress: Progress = silent
) -> Stack:
    """The whole selection in each variant, one after another. A copy depends on its image and its variant alone."""
    readers = [partial(_copies, split, row, variants, reach) for split, rows in selection for row in rows]

    def checked(done: int, result: Pixels | UnreadableImageError) -> Pixels:
        if isinstance(result, UnreadableImageError):
            raise DataError(f"An authorized image has changed since it was read. {result}")
        progress(done, len(readers))
        return result

    by_image = Stack.spooled(checked(*numbered) for numbered in enumerate(read_in_parallel(readers), 1))
    return by_image.select(np.arange(len(by_image)).reshape(-1, len(variants)).T.ravel())


def _copies(split: SplitDomain, row: int, variants: Sequence[Variant], reach: float) -> Pixels:
    size, copies = split.images.shape[1], []
    original = split.domain.original(row, _LARGEST * size)
    for change, number in variants:
        random = np.random.default_rng((int(split.domain.origins[row]), number))
        copies.append(preprocess(change(original, Draw(reach * either_sign(random), random, size)), size))
    return np.stack(copies)
