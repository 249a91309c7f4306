"""What a method may use to make images of its own before training."""

from dataclasses import dataclass

from torch import Tensor

from domainlock.training.device import Device
from domainlock.training.inference import Progress
from domainlock.training.streaming import Inputs

_MOST_IMAGES, _FEWEST_IMAGES = 20_000, 256
_MOST_PIXELS = 1200 * 224 * 224


@dataclass(frozen=True)
class Workshop:
    images: Inputs  # The authorized training images, (n, size, size, 3), on the host, in the order of their pool.
    labels: Tensor
    file_side: int  # The typical size of their files, in pixels.
    frozen: bool  # If so, each image made costs a pass through the backbone.
    device: Device
    progress: Progress

    @property
    def most_images(self) -> int:
        """How many images of this size are affordable, in memory and in time."""
        return max(_FEWEST_IMAGES, min(_MOST_IMAGES, _MOST_PIXELS // self.images.shape[1] ** 2))
