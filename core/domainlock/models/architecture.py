"""What a network is made of. Enough to build it again from a model file."""

from typing import Any

from pydantic import BaseModel, Field

from domainlock.errors import ModelError

Weights = bool | str  # Random, published, or the path of the user's own.

SMALL_CNN, COMPACT_CNN = "small-cnn", "compact-cnn"
DINOV2 = "vit_small_patch14_dinov2.lvd142m"
BUILT_IN_BACKBONES = (SMALL_CNN, COMPACT_CNN)  # They have no pretrained weights.
# Short names for timm's. Any other timm name works as it is.
BACKBONES = {
    SMALL_CNN: SMALL_CNN,
    COMPACT_CNN: COMPACT_CNN,
    "vgg11": "vgg11.tv_in1k",
    "vgg16": "vgg16.tv_in1k",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.tv_in1k",
    "dinov2-small": DINOV2,
}

OWN = "own:"  # The start of the name of a user's module.
OWN_MODULES: dict[str, Any] = {}  # Those that this process was given: each a module, or its class.


def own_module(name: str) -> Any:
    """A model file holds no code, so the user gives the module again. Its class will do."""
    if (found := OWN_MODULES.get(name, OWN_MODULES.get(name.partition("-")[0]))) is None:
        raise ModelError(f"The backbone {name} is a module of your own. Give it again, with --plugin or plugins=.")
    return found


class Architecture(BaseModel, frozen=True):
    backbone: str  # One of BUILT_IN_BACKBONES, a timm name, or a name in OWN_MODULES.
    stages: tuple[str, ...] = ()  # Its layers at which style is read. By default, they are found.
    image_size: int = Field(ge=16, le=1024)
    frozen: bool  # The head alone differs between a run's networks.
    classes: int = Field(ge=1, le=500_000)
    negative_classes: int = 0  # Only an inheritable model has any.
    narrow: bool = False  # An inheritable model's encoder is at most twice as wide as the features.
    class_tokens: bool = False  # A vision transformer's style is its class token at each stage.
    whitened: bool = False  # A frozen backbone's head is a `WhitenedHead`. Before format 4, it was a `StyleHead`.
    rounded: bool = False  # It decides with its backbone's weights rounded: see `Backbone.rounded`.
