"""What a network is made of. Enough to build it again from a model file."""

from pydantic import BaseModel, ConfigDict, Field

Weights = bool | str  # Random, published, or the path of the user's own.

SMALL_CNN, COMPACT_CNN = "small-cnn", "compact-cnn"
OWN_BACKBONES = (SMALL_CNN, COMPACT_CNN)  # They have no pretrained weights.
# Short names for timm's. Any other timm name works as it is.
BACKBONES = {
    SMALL_CNN: SMALL_CNN,
    COMPACT_CNN: COMPACT_CNN,
    "vgg11": "vgg11.tv_in1k",
    "vgg16": "vgg16.tv_in1k",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.tv_in1k",
    "dinov2-small": "vit_small_patch14_dinov2.lvd142m",
}


class Architecture(BaseModel):
    model_config = ConfigDict(frozen=True)

    backbone: str  # One of OWN_BACKBONES, or a timm name.
    image_size: int = Field(ge=16, le=1024)
    frozen: bool  # The head alone differs between a run's networks.
    classes: int = Field(ge=1, le=500_000)
    negative_classes: int = 0  # Only an inheritable model has any.
    refuses: bool = False  # The head has a refusal score beside its classes.
    rounded: bool = False  # It decides with its backbone's weights rounded: see `Backbone.rounded`.
