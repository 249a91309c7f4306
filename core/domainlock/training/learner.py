"""A module with its optimiser."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from domainlock.models.tensor_file import prefixed, under
from domainlock.training.device import Device

_RISING_STEPS = 20


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    weight_decay: float

    def rate_at(self, step: int) -> float:
        """A short rise, a plateau, and a fall over the second half."""
        rising = min(_RISING_STEPS, math.ceil(self.steps / 10))
        return self.learning_rate * min(1.0, (step + 1) / rising, 2 * (1 - step / self.steps))


class Learner:
    """Uses AdamW's functional form: the class imports torch's compiler, which takes a second."""

    def __init__(self, module: nn.Module, device: Device, weight_decay: float) -> None:
        self.module = module
        self._weight_decay = weight_decay
        self._weights = list(module.parameters())
        self._means = [torch.zeros_like(weight) for weight in self._weights]
        self._squares = [torch.zeros_like(weight) for weight in self._weights]
        self._counts = [torch.zeros((), device=device.where) for _ in self._weights]
        # float16 gradients underflow unless the loss is scaled. A step that overflows is skipped.
        self._scale = torch.full((), 1024.0, device=device.where) if device.dtype == torch.float16 else None

    def descend(self, loss: Tensor, rate: float) -> None:
        self.backward(loss)
        self.apply_gradients(rate)

    def backward(self, loss: Tensor) -> None:
        (loss if self._scale is None else loss * self._scale).backward()

    def apply_gradients(self, rate: float) -> None:
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in self._weights]
        overflow = None
        if self._scale is not None:
            overflow = (~nn.utils.get_total_norm(gradients, math.inf).isfinite()).float()
        with torch.no_grad():
            adamw(
                [*self._weights], gradients, self._means, self._squares, [], self._counts,
                fused=True, grad_scale=self._scale, found_inf=overflow, lr=rate, beta1=0.9, beta2=0.999,
                eps=1e-8, weight_decay=self._weight_decay, amsgrad=False, maximize=False,
            )  # fmt: skip
        if self._scale is not None and overflow is not None:
            self._scale /= 1 + overflow
        for weight in self._weights:
            weight.grad = None

    def state(self) -> dict[str, Tensor]:
        return prefixed("module", self.module.state_dict()) | self._optimiser_state()

    def restore(self, state: dict[str, Tensor]) -> None:
        self.module.load_state_dict(under("module", state))
        for name, tensor in self._optimiser_state().items():
            tensor.copy_(state[name])

    def _optimiser_state(self) -> dict[str, Tensor]:
        groups = {"means": self._means, "squares": self._squares, "counts": self._counts}
        if self._scale is not None:
            groups["scale"] = [self._scale]
        return {f"{kind}.{index}": tensor for kind in groups for index, tensor in enumerate(groups[kind])}
