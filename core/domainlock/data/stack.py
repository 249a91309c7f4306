"""Rows of images or features that may not fit in memory."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from domainlock.storage import cache_folder

_CHUNK_BYTES = 96 << 20
_ROWS_BETWEEN_RELEASES = 64


class Stack:
    """Some rows of one or more arrays, which are most often mapped files. Only indexing copies any."""

    def __init__(self, arrays: Sequence[NDArray[Any]], rows: NDArray[np.int64] | None = None) -> None:
        self._arrays = list(arrays)
        self._starts = np.cumsum([0, *map(len, arrays)])
        self._rows = np.arange(self._starts[-1]) if rows is None else rows
        self.shape: tuple[int, ...] = (len(self._rows), *arrays[0].shape[1:])
        self.dtype = arrays[0].dtype
        self.row_bytes = self.dtype.itemsize * int(np.prod(self.shape[1:]))

    @classmethod
    def mapped(cls, file: IO[bytes], shape: tuple[int, ...], dtype: DTypeLike) -> Self:
        """The start of a file, which may then be closed, replaced or deleted."""
        return cls([np.ndarray(shape, dtype, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))])

    @classmethod
    def spooled(cls, parts: Iterable[NDArray[Any]]) -> Self:
        """The parts end to end, in a file that goes when the stack does."""
        cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=cache_folder()) as file:
            count = 0
            for part in parts:
                file.write(np.ascontiguousarray(part).data)
                count += len(part)
            file.flush()
            return cls.mapped(file, (count, *part.shape[1:]), part.dtype)

    @classmethod
    def joined(cls, stacks: Sequence[Stack]) -> Self:
        offsets = np.cumsum([0, *(stack._starts[-1] for stack in stacks)])
        rows = np.concatenate([stack._rows + offset for stack, offset in zip(stacks, offsets, strict=False)])
        return cls([array for stack in stacks for array in stack._arrays], rows)

    def select(self, rows: Any) -> Self:
        return type(self)(self._arrays, self._rows[rows])

    def chunks(self) -> Iterator[NDArray[Any]]:
        step = max(1, _CHUNK_BYTES // self.row_bytes)
        return (self[start : start + step] for start in range(0, len(self), step))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> NDArray[Any]:
        rows = self._rows[index]
        if rows.ndim == 0:
            return self[[index]][0]
        copied = np.empty((len(rows), *self.shape[1:]), self.dtype)
        owners = np.searchsorted(self._starts, rows, side="right") - 1
        for owner, array in enumerate(self._arrays):
            places = np.flatnonzero(owners == owner)
            for start in range(0, len(places), _ROWS_BETWEEN_RELEASES):
                block = places[start : start + _ROWS_BETWEEN_RELEASES]
                copied[block] = array[rows[block] - self._starts[owner]]
                _release(array)
        return copied


def _release(array: NDArray[Any]) -> None:
    """Hands a large file's pages back to the system's cache. Otherwise the process would grow to the file's size."""
    if array.nbytes > _CHUNK_BYTES and isinstance(array.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        array.base.madvise(mmap.MADV_DONTNEED)
