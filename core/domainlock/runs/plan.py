"""Fills in the settings that a config leaves open, to suit the data."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from domainlock.data.domain import class_names, count_files, typical_side
from domainlock.inheriting.settings import brief_steps
from domainlock.models.architecture import BACKBONES, COMPACT_CNN, OWN_BACKBONES, SMALL_CNN
from domainlock.runs.config import SourceConfig
from domainlock.runs.lock.config import LockConfig
from domainlock.runs.open_set.config import InheritConfig

_SMALL_SIDE = 64  # Pixels. Larger images count as photographs.


class Recipe(NamedTuple):
    steps: int
    epochs: int  # Large data gets more steps, to be seen about this often.
    batch_size: int
    learning_rate: float
    weight_decay: float
    label_smoothing: float = 0.0


_SMALL_NETWORK = Recipe(1200, 10, 64, 6e-3, 0.5, 0.1)
_FROZEN = Recipe(600, 10, 64, 1e-3, 3.0, 0.1)
_VENDOR_SMALL_NETWORK = Recipe(500, 5, 64, 1e-3, 0.0)
_FINE_TUNED = Recipe(500, 3, 32, 1e-4, 0.0)
_FROM_SCRATCH = Recipe(1500, 10, 32, 3e-4, 0.0)
_PAPER = Recipe(1000, 5, 32, 5e-5, 0.0)  # The paper does not give its number of steps.


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    backbone: str
    pretrained: bool
    frozen: bool
    image_size: int
    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    label_smoothing: float = 0.0

    def __str__(self) -> str:
        how = "frozen" if self.frozen else "fine-tuned" if self.pretrained else "from random weights"
        return f"{self.backbone}, {how}, {self.image_size} px, {self.steps:,} steps of {self.batch_size} images"


def make_plan(config: SourceConfig) -> Plan:
    small = typical_side(config.source) <= _SMALL_SIDE
    lock = config if isinstance(config, LockConfig) else None
    paper = lock is not None and lock.preset == "paper"
    if not small:
        usual = "resnet50"
    elif paper:
        usual = "vgg11"
    else:
        usual = "resnet50" if config.pretrained or config.frozen else COMPACT_CNN if lock else SMALL_CNN
    backbone = BACKBONES.get(config.backbone or usual, config.backbone or usual)
    pretrained = backbone not in OWN_BACKBONES and config.pretrained is not False
    # Transformers and the like are of no use at 32 px.
    stays_small = small and (not pretrained or backbone.startswith(("vgg", "resnet")))
    must_train = paper or stays_small or (lock is not None and lock.method.trains_backbone)
    frozen = pretrained and not must_train if config.frozen is None else config.frozen
    image_size = 32 if stays_small and not frozen else 64 if backbone in OWN_BACKBONES else 224

    is_vendor = isinstance(config, InheritConfig)
    if frozen and isinstance(config, InheritConfig):
        classes = len(config.known or {name for domain in config.source for name in class_names(domain)})
        recipe = Recipe(brief_steps(classes), 0, 64, 1e-4, 0.0)
    elif frozen:
        recipe = _FROZEN
    elif backbone in OWN_BACKBONES:
        recipe = _VENDOR_SMALL_NETWORK if is_vendor else _SMALL_NETWORK
    else:
        recipe = _FINE_TUNED if pretrained else _FROM_SCRATCH
    if paper:
        recipe = _PAPER
    batch_size = config.batch_size or recipe.batch_size
    images = sum(map(count_files, config.source))
    return Plan(
        backbone=backbone,
        pretrained=pretrained,
        frozen=frozen,
        image_size=config.image_size or image_size,
        steps=config.steps or max(recipe.steps, recipe.epochs * images // batch_size),
        batch_size=batch_size,
        learning_rate=config.learning_rate or recipe.learning_rate,
        weight_decay=recipe.weight_decay if config.weight_decay is None else config.weight_decay,
        label_smoothing=recipe.label_smoothing if not lock or lock.label_smoothing is None else lock.label_smoothing,
    )
