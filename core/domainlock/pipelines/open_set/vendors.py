"""Opening a vendor's model, and judging how well it suits a target before adapting."""

from pathlib import Path

from torch import Tensor

from domainlock.data.naming import display_names, locate
from domainlock.data.target import load_target
from domainlock.deciding.model import LockedModel
from domainlock.errors import ModelError
from domainlock.evaluation.open_set import Inheritability
from domainlock.inheriting.settings import usual_likeness
from domainlock.models.architecture import BUILT_IN_BACKBONES
from domainlock.models.heads import InheritableHead
from domainlock.progress import silent

_BINS = 20
_SAMPLE = 200


def load_vendor(file: Path, device: str = "auto") -> LockedModel:
    model = LockedModel.load(file, device)
    if model.info.kind != "inherit":
        what = "a locked" if model.info.kind == "lock" else "an already adapted"
        raise ModelError(f"{file} is {what} model. Adapting needs a vendor's, made by `domainlock inherit`.")
    head, backbone = model.network.inheritable_head, model.info.architecture.backbone
    if not head.likeness:  # Before format 5, a vendor did not set it.
        head.likeness.fill_(usual_likeness(backbone, frozen=backbone not in BUILT_IN_BACKBONES, turned_images=False))
    return model


def measure_inheritability(head: InheritableHead, features: Tensor) -> Inheritability:
    confidence = head.eval().confidence(features)[0]
    histogram = confidence.cpu().histc(_BINS, 0, 1).int().tolist()
    return Inheritability(model=head.inheritability(confidence), histogram=histogram)


def preview_inheritability(vendor: LockedModel, target: str) -> Inheritability:
    """On an even sample of the target's files."""
    ((location, name),) = display_names([locate(target)]).items()
    sample = load_target(location, name, vendor.image_size, vendor.classes, None, silent, _SAMPLE)
    return measure_inheritability(vendor.network.inheritable_head, vendor.features(list(sample.images[:])))
