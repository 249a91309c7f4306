"""Settings for a whole process. Only processes of our own get them, never a program that imports the library."""

import ctypes
import os
import platform
from pathlib import Path

from domainlock.data.entry import CORES

_FEW_CORES = 4
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h.


def tune_process() -> None:
    """Call before torch loads."""
    _share_cores_well()
    _reuse_freed_memory()


def _share_cores_well() -> None:
    """Torch's threads wait for each other by spinning, which a busy neighbour makes costly."""
    # With the default, a browser on the same cores halves the speed.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # On few cores, the system may put two of them on one, where each step takes thirty times as long.
    if CORES and len(CORES) <= _FEW_CORES:
        os.environ.setdefault("OMP_PROC_BIND", "true")


def _reuse_freed_memory() -> None:
    """Otherwise each step gives its tensors' pages back to the system, and waits for fresh ones in the next."""
    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        library.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        library.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
    if Path("/sys/kernel/mm/transparent_hugepage").exists():  # Larger tensors stay fresh, but come in large pages.
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
