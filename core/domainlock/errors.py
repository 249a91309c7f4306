"""Errors whose message is meant for the user, and shown without a traceback."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class DomainLockError(Exception):
    """Something that the user can put right. The message says what."""


class ConfigError(DomainLockError):
    """A setting is unknown, out of range, or at odds with another."""


class DataError(DomainLockError):
    """A domain cannot be found or used."""


class UnreadableImageError(DataError):
    """One file is not an image that can be decoded."""


class ModelError(DomainLockError):
    """A backbone or a model file cannot be loaded."""


class RunError(DomainLockError):
    """A run is missing, has failed, or is in the wrong state for the request."""


class DivergedError(RunError):
    def __init__(self) -> None:
        super().__init__("Training diverged. Start again with a lower learning_rate.")


class AccessError(DomainLockError):
    """A guest asked for what only the host may do."""


class SeveralDomainsError(DataError):
    """A folder, archive or list can be read in more than one way. Each choice is a location inside it."""

    def __init__(self, problem: str, choices: list[str]) -> None:
        super().__init__(f"{problem} Give one of these as the domain: {listed(choices)}.")
        self.choices = choices


def listed(names: Iterable[str], most: int = 6) -> str:
    """For a message."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


@contextmanager
def downloading(failure: type[DomainLockError], message: str) -> Iterator[None]:
    """The hub raises its own errors, its HTTP client's, and the system's. Only a full disk keeps its own message."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        raise failure(f"{message} (The error was {type(error).__name__}.)") from error
