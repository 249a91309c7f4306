"""The one stepper, for a lock and its baseline, a vendor, a client and an attack alike; and what a step may use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from domainlock.models.backbone import Rewrite
from domainlock.models.heads import Output
from domainlock.models.inference import as_input, predict
from domainlock.models.network import read
from domainlock.models.streaming import Inputs
from domainlock.models.tensor_file import prefixed, under
from domainlock.training.batches import Batch, Pool, Sampler
from domainlock.training.losses import Losses
from domainlock.training.optimiser import AdamW, Schedule

Optimiser = torch.optim.Optimizer | AdamW


@dataclass(frozen=True)
class Step:
    """What it draws depends only on the seed, its number and the stream's name. Streams are independent."""

    number: int  # From 0.
    total: int
    module: nn.Module  # From inputs to logits. Inputs are images or, if the backbone is frozen, its features.
    state: Any  # What the method's `prepare` gave, as attributes.
    sampler: Sampler
    optimiser: AdamW
    scaler: torch.amp.GradScaler

    def draw(self, pool: Pool, stream: str) -> Batch:
        """A batch, augmented if it holds images."""
        return self.sampler.draw(pool, stream, self.number)

    def pick(self, pool: Pool, stream: str, count: int | None = None) -> Batch:
        """A batch as it is."""
        return self.sampler.pick(pool, stream, self.number, count)

    def uniform(self, stream: str, low: float, high: float, *shape: int) -> Tensor:
        return self.sampler.uniform(stream, self.number, low, high, shape)

    def read(self, inputs: Tensor, rewrite: Rewrite | None = None, module: nn.Module | None = None) -> Output:
        """One pass, through a copy of the module if one is given. `rewrite` may change each stage's activations."""
        with self.sampler.device.autocast():
            return read(module or self.module, as_input(inputs), rewrite)

    def logits(self, *batches: Batch) -> tuple[Tensor, ...]:
        """One pass for all the batches: apart, BatchNorm would erase the difference between them."""
        logits = self.read(torch.cat([batch.inputs for batch in batches])).logits
        return logits.split([len(batch.inputs) for batch in batches])

    def predict(self, inputs: Inputs, pick: Callable[[Output], Tensor]) -> Tensor:
        """Some of the output for any number of inputs, in evaluation mode and without gradients."""
        return predict(self.module, inputs, self.sampler.device, pick)

    def minimise(self, losses: Losses, *optimisers: Optimiser) -> Losses:
        """Moves the module down the slope of the losses' sum, and with it any optimisers of the method's own."""
        self.backward(losses, *optimisers)
        self.descend(*optimisers)
        return losses

    def backward(self, losses: Losses, *optimisers: Optimiser) -> None:
        """The first half of `minimise`. It discards what gradients the method's other passes left."""
        for optimiser in list[Any]((self.optimiser, *optimisers)):
            optimiser.zero_grad()
        self.scaler.scale(losses.total()).backward()

    def descend(self, *optimisers: Optimiser) -> None:
        for optimiser in list[Any]((self.optimiser, *optimisers)):
            self.scaler.step(optimiser)
            optimiser.zero_grad()
        self.scaler.update()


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
    if isinstance(owned, nn.Module | AdamW):
        return prefixed(name, owned.state_dict())
    return {name: owned} if isinstance(owned, Tensor) else {}


def _restore(owned: nn.Module | Optimiser, tensors: dict[str, Tensor]) -> None:
    if isinstance(owned, nn.Module | AdamW):
        owned.load_state_dict(tensors)
    else:
        moments = {int(n): under(n, tensors) for n in {key.partition(".")[0] for key in tensors}}
        owned.load_state_dict(owned.state_dict() | {"state": moments})
