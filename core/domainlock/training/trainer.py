"""The one stepper: for a lock and its baseline, a vendor, a client and an attack alike."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from domainlock.models.tensor_file import prefixed, under
from domainlock.training.batches import Sampler
from domainlock.training.losses import Losses
from domainlock.training.optimiser import AdamW, Schedule
from domainlock.training.step import Step


class Trainer:
    """Trains `learning`, which is the module or a part of it. It can be saved between any two steps."""

    def __init__(
        self,
        module: nn.Module,
        schedule: Schedule,
        sampler: Sampler,
        update: Callable[[Step], Losses],
        state: Mapping[str, Any] | None = None,
        learning: nn.Module | None = None,
    ) -> None:
        self.module, self.schedule, self.sampler, self.update = module.train(), schedule, sampler, update
        self.done, self.state = 0, SimpleNamespace(**state or {})
        self.mean_losses: dict[str, float] = {}  # At the latest live point.
        self.optimiser = AdamW(learning or module, schedule.weight_decay)
        # float16 gradients underflow unless the loss is scaled.
        device = sampler.device
        self._scaler = torch.amp.GradScaler(device.where.type, 1024.0, enabled=device.dtype == torch.float16)

    def advance(self) -> Losses:
        self.optimiser.rate = self.schedule.rate_at(self.done)
        step = Step(self.done, self.schedule.steps, self.module, self.state, self.sampler, self.optimiser, self._scaler)
        losses = self.update(step)
        self.done += 1
        return losses

    def state_dict(self) -> dict[str, Tensor]:
        state = self.optimiser.state_dict() | {"done": torch.tensor(self.done), "random": torch.get_rng_state()}
        for name, owned in vars(self.state).items():
            state |= _tensors(f"state.{name}", owned)
        means = enumerate(self.mean_losses.items())
        return state | {f"losses.{n:03} {name}": torch.tensor(mean) for n, (name, mean) in means}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self.done = int(state["done"])
        self.optimiser.load_state_dict(state)
        torch.set_rng_state(state.get("random", torch.get_rng_state()))
        self.mean_losses = {key[4:]: float(mean) for key, mean in sorted(under("losses", state).items())}
        owned = vars(self.state)
        for name in {key.partition(".")[0] for key in under("state", state)}:
            if (tensor := state.get(f"state.{name}")) is None:
                _restore(owned[name], under(f"state.{name}", state))
            elif isinstance(owned.get(name), Tensor) and owned[name].shape == tensor.shape:
                owned[name].detach().copy_(tensor)  # An optimiser or a pool may hold it too.
            else:
                owned[name] = tensor.to(self.sampler.device.where)


def _tensors(name: str, owned: object) -> dict[str, Tensor]:
    if isinstance(owned, torch.optim.Optimizer):
        moments = owned.state_dict()["state"].items()
        return {f"{name}.{n}.{key}": torch.as_tensor(value) for n, kept in moments for key, value in kept.items()}
    if isinstance(owned, nn.Module):
        return prefixed(name, owned.state_dict())
    return {name: owned} if isinstance(owned, Tensor) else {}


def _restore(owned: nn.Module | torch.optim.Optimizer, tensors: dict[str, Tensor]) -> None:
    if isinstance(owned, nn.Module):
        owned.load_state_dict(tensors)
    else:
        moments = {int(n): under(n, tensors) for n in {key.partition(".")[0] for key in tensors}}
        owned.load_state_dict(owned.state_dict() | {"state": moments})
