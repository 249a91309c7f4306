"""A feature extractor that can also describe an image's style at several depths."""

import threading

import torch
from torch import Tensor, nn

from domainlock.errors import ModelError
from domainlock.models import small_cnn
from domainlock.models.architecture import SMALL_CNN

STYLE_DEPTHS = 4


class Backbone(nn.Module):
    """Takes images of shape (n, 3, size, size) on a scale of 0 to 255."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str, image_size: int, pretrained: bool = False) -> None:
        super().__init__()
        if name == SMALL_CNN:
            self.body, stages = small_cnn.small_cnn(image_size), small_cnn.STAGES
            mean, deviation = (0.0,) * 3, (1.0,) * 3
            self.width = small_cnn.WIDTH
        else:
            from domainlock.models import timm_models  # Slow to import, and the live demo does without.

            model = timm_models.create(name, image_size, pretrained)
            self.body, stages = model, {stage["module"]: stage["num_chs"] for stage in model.feature_info}
            mean, deviation = (model.pretrained_cfg.get(key, (0.5,) * 3) for key in ("mean", "std"))
            self.width = _output_width(model, name, image_size)
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(deviation).view(1, 3, 1, 1))
        self._channels_last = getattr(self.body, "output_fmt", None) == "NHWC"
        self._stages = _style_stages(stages)

    @property
    def widths(self) -> list[int]:
        """The length of each block of a description: the style at each depth, then the features."""
        return [2 * channels for channels in self._stages.values()] + [self.width]

    def forward(self, images: Tensor) -> Tensor:
        return self.body((images - self.mean) / self.deviation)

    def describe(self, images: Tensor) -> Tensor:
        """Style and features from one pass. -> (n, sum(widths))"""
        styles: dict[nn.Module, Tensor] = {}
        caller = threading.get_ident()

        def record(stage: nn.Module, _: object, output: Tensor) -> None:
            if threading.get_ident() != caller:  # Another thread's pass through the same network.
                return
            channels_first = output.ndim == 4 and not self._channels_last
            styles[stage] = channel_statistics(output.movedim(1, -1) if channels_first else output)

        stages = [self.body.get_submodule(name) for name in self._stages]
        hooks = [stage.register_forward_hook(record) for stage in stages]
        try:
            features = self(images)
        finally:
            for hook in hooks:
                hook.remove()
        return torch.cat([*(styles[stage] for stage in stages), features.float()], dim=1)


def channel_statistics(activations: Tensor) -> Tensor:
    """Each channel's mean and deviation over positions. (n, ..., channels) -> (n, 2 × channels)"""
    values = activations.flatten(1, -2).to(torch.float32, copy=True)
    mean = values.mean(1)
    # Several times faster on a CPU than torch.std_mean.
    return torch.cat([mean, values.sub_(mean[:, None]).square_().mean(1).sqrt()], dim=1)


def _style_stages(stages: dict[str, int]) -> dict[str, int]:
    """Evenly spread, from the first stage to the last but one: the features stand for the last."""
    names = list(stages) if len(stages) <= STYLE_DEPTHS else list(stages)[:-1]
    picks = torch.linspace(0, len(names) - 1, min(STYLE_DEPTHS, len(names)), device="cpu").round().int()
    return {names[pick]: stages[names[pick]] for pick in picks.tolist()}


def _output_width(model: nn.Module, name: str, image_size: int) -> int:
    try:
        with torch.no_grad():
            return int(model.eval()(torch.zeros(1, 3, image_size, image_size)).shape[1])
    except (RuntimeError, AssertionError, ValueError) as error:
        raise ModelError(f"{name} cannot take images of {image_size} px: {error}") from None
