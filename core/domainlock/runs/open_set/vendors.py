"""Opening a vendor's model, and judging how well it suits a target before adapting."""

import os
from collections.abc import Collection
from pathlib import Path

from torch import Tensor

from domainlock.data.naming import display_names, locate
from domainlock.data.target import load_target
from domainlock.deciding.model import LockedModel
from domainlock.errors import ModelError
from domainlock.models.inheritable import InheritableHead
from domainlock.runs.catalogue import model_file_of
from domainlock.runs.open_set.records import Inheritability

_BINS = 20
_SAMPLE = 200


def load_vendor(reference: str | os.PathLike[str], device: str = "auto") -> LockedModel:
    """As a client starts from it: with the logits of the paper."""
    model = LockedModel.load(file := model_file_of(reference), device)
    if model.info.kind != "inherit":
        what = "a locked" if model.info.kind == "lock" else "an already adapted"
        raise ModelError(f"{file} is {what} model. Adapting needs a vendor's, made by `domainlock inherit`.")
    model.network.inheritable_head.unknown_bonus.zero_()
    return model


def measure_inheritability(head: InheritableHead, descriptions: Tensor) -> Inheritability:
    confidence = head.eval().confidence(descriptions)[0]
    histogram = confidence.cpu().histc(_BINS, 0, 1).int().tolist()
    return Inheritability(model=head.inheritability(confidence), histogram=histogram)


def preview_inheritability(
    vendor: LockedModel, target: str | os.PathLike[str], unknown: Collection[str] | None = None
) -> Inheritability:
    """On an even sample of the target's files."""
    location, size = (
        locate(target if isinstance(target, str) else Path(target)),
        vendor.info.architecture.image_size,
    )
    (name,) = display_names([location])
    sample = load_target(location, name, size, vendor.info.classes, unknown, lambda *_: None, _SAMPLE)
    return measure_inheritability(vendor.network.inheritable_head, vendor.describe(list(sample.images[:])))
