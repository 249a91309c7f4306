"""Lock an image classifier to its authorized domain.

run = domainlock.lock(source="mnist-5k", unauthorized="printed-digits")
decisions = domainlock.load(run).check("some/images")
"""

from domainlock.api import adapt, audit, check, check_data, export, fetch, inherit, load, lock, rank, resume, sweep
from domainlock.errors import DomainLockError

__all__ = [
    "DomainLockError",
    "adapt",
    "audit",
    "check",
    "check_data",
    "export",
    "fetch",
    "inherit",
    "load",
    "lock",
    "rank",
    "resume",
    "sweep",
]
