"""Errors whose message is meant for the user, and shown without a traceback."""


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
