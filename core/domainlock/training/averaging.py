"""A running average of a module's weights."""

import copy

import torch
from torch import Tensor, nn

_STEPS_REMEMBERED = 25


class Averaged:
    """At a high learning rate, weights jump about from step to step, and their average does better than any of them."""

    def __init__(self, module: nn.Module) -> None:
        self.module = copy.deepcopy(module).requires_grad_(False)
        self._own, self._followed = _floats(self.module), _floats(module)

    @torch.no_grad()
    def follow(self, steps_done: int) -> None:
        """Early on it remembers fewer steps, so that the first weights are soon forgotten."""
        share = 1 / min(_STEPS_REMEMBERED, 1 + steps_done / 8)
        for own, followed in zip(self._own, self._followed, strict=True):
            own.lerp_(followed, share)


def _floats(module: nn.Module) -> list[Tensor]:
    return [tensor for tensor in module.state_dict().values() if tensor.is_floating_point()]
