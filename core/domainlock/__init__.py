"""Lock an image classifier to its authorized domain.

run = domainlock.lock(source="mnist-5k", unauthorized="printed-digits")
decisions = domainlock.load(run).check("some/images")
"""

from domainlock.api import check, load, lock, resume
from domainlock.errors import DomainLockError

__all__ = ["DomainLockError", "check", "load", "lock", "resume"]
