"""torch's fused AdamW, with a schedule for its rate."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from domainlock.models.tensor_file import prefixed, under

_RISING_STEPS = 20


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    weight_decay: float = 0.0

    def rate_at(self, step: int) -> float:
        """A short rise, a plateau, and a fall over the second half."""
        rising = min(_RISING_STEPS, math.ceil(self.steps / 10))
        return self.learning_rate * min(1.0, (step + 1) / rising, 2 * (1 - step / self.steps))


class AdamW:
    """Calls the functional form: torch's class imports its compiler, which takes a second (docs/speed.md)."""

    def __init__(self, module: nn.Module, weight_decay: float) -> None:
        self.rate, self._module, self._weight_decay = 0.0, module, weight_decay
        self._weights: list[Tensor] = list(module.parameters())
        self.param_groups = [{"params": self._weights}]  # For torch's loss scaler.
        self._moments = {kind: [*map(torch.zeros_like, self._weights)] for kind in ("means", "squares")}
        self._moments["counts"] = [weight.new_zeros(()) for weight in self._weights]

    @torch.no_grad()
    def step(self) -> None:
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in self._weights]
        means, squares, counts = self._moments.values()
        adamw(
            self._weights, gradients, means, squares, [], counts, fused=True, lr=self.rate, beta1=0.9, beta2=0.999,
            eps=1e-8, weight_decay=self._weight_decay, amsgrad=False, maximize=False,
        )  # fmt: skip

    def zero_grad(self) -> None:
        for weight in self._weights:
            weight.grad = None

    def state_dict(self) -> dict[str, Tensor]:
        """With the module's weights."""
        moments = {f"{kind}.{n}": tensor for kind, tensors in self._moments.items() for n, tensor in enumerate(tensors)}
        return prefixed("module", self._module.state_dict()) | moments

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._module.load_state_dict(under("module", state))
        for kind, tensors in self._moments.items():
            for n, tensor in enumerate(tensors):
                tensor.copy_(state[f"{kind}.{n}"])
