"""A client's images. Their labels, if they have any, serve only for scoring."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from domainlock.data.class_splits import Names
from domainlock.data.dataset import UNLABELLED, SplitDomain, split_domain
from domainlock.data.domain import Domain, class_names, load_domain
from domainlock.data.layout import class_key
from domainlock.data.splits import Role, Splitter
from domainlock.errors import DataError
from domainlock.progress import Progress

_FEWEST_IMAGES = 8


def load_target(
    location: str, name: str, size: int, known: Names, unknown: Names | None, progress: Progress, most: int = 0
) -> Domain:
    """The images of the known classes and of `unknown` (by default all others), in an order set by their pixels."""
    kept = {class_key(label) for label in (*known, *(unknown or ()))}
    others = [] if unknown is None else [label for label in class_names(location) if class_key(label) not in kept]
    domain = load_domain(location, name, size, progress, others, most)
    order = np.argsort(domain.origins, kind="stable")
    labels, files = [domain.labels[row] for row in order], [domain.files[row] for row in order]
    groups = {place: domain.groups[row] for place, row in enumerate(order.tolist()) if row in domain.groups}
    rows: dict[str, Any] = {"origins": domain.origins[order], "is_test": np.zeros(len(order), bool)}
    return replace(domain, images=domain.images.select(order), labels=labels, files=files, groups=groups, **rows)


def split_target(domain: Domain, known: Sequence[str], splitter: Splitter) -> SplitDomain:
    """All images adapt and are scored. The training rows fit the guard, and the others calibrate it."""
    if len(np.unique(domain.origins)) < _FEWEST_IMAGES:
        raise DataError(f"{domain.name} has too few different images to adapt to. It needs {_FEWEST_IMAGES}.")
    index = {class_key(name): position for position, name in enumerate(known)}
    labels = np.array([index.get(class_key(name), len(known)) if name else UNLABELLED for name in domain.labels])
    if not ((labels >= 0) & (labels < len(known))).any():  # Its folders are not named after classes.
        labels[:] = UNLABELLED
    rows = np.arange(len(labels))
    split = splitter.split(domain, rows, np.zeros_like(rows))  # As one class.
    roles = np.where(split.roles == Role.TRAINING, Role.TRAINING, Role.CALIBRATION)
    return replace(split_domain(domain, True, labels, rows, split._replace(roles=roles)), test=rows)
