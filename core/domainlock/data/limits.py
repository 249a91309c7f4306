"""How much input is taken. docs/data.md lists these."""

from domainlock.errors import DataError

MAX_PIXELS = 160_000_000
MAX_FILE_BYTES = 1 << 30
MAX_FILES = 500_000
MAX_UNPACKED_BYTES = 200 * 10**9
# Pictures hardly shrink. An archive that grows beyond this, and this many times, holds something else.
_FREE_GROWTH_BYTES, _MAX_GROWTH = 10**9, 200


def require_few_files(count: int, name: str) -> None:
    if count > MAX_FILES:
        raise DataError(f"{name} holds more than {MAX_FILES:,} files. Give a part of it.")


def require_sane_size(unpacked: int, packed: int, name: str) -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        raise DataError(f"{name} unpacks to more than {MAX_UNPACKED_BYTES // 10**9} GB. Give a part of it.")
    if unpacked > max(_FREE_GROWTH_BYTES, _MAX_GROWTH * packed):
        raise DataError(f"{name} unpacks to more than {_MAX_GROWTH} times its size, which images do not.")
