from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor, nn

from domainlock.attacks.attack import Attack, Attacker, Classify
from domainlock.models.inference import as_input
from domainlock.models.network import read

_PIXELS_AT_ONCE = 64 * 224 * 224  # Of each domain. Both pass through the network as one batch.


class Alignment:
    """Gives each channel of unauthorized activations the mean and deviation that authorized ones have.

    It learns them from its first batch, in which the first `authorized` rows are authorized.
    """

    def __init__(self, authorized: int, channel_axis: int) -> None:
        self._authorized, self._axis = authorized, channel_axis
        self._move: tuple[Tensor, Tensor] | None = None

    def __call__(self, activations: Tensor) -> Tensor:
        values, kept = activations.movedim(self._axis, -1).float(), 0
        if self._move is None:
            kept = self._authorized
            sides = (side.flatten(0, -2) for side in values.tensor_split([kept]))
            (wanted, centre), (deviation, mean) = (torch.std_mean(side, 0, correction=0) for side in sides)
            scale = (wanted + 1e-3) / (deviation + 1e-3)
            self._move = scale, centre - scale * mean
        moved = torch.cat([values[:kept], values[kept:] * self._move[0] + self._move[1]])
        return moved.to(activations.dtype).movedim(-1, self._axis)


class Align(Attack):
    """Give unlabelled unauthorized images the authorized statistics, at every BatchNorm or else in the features."""

    name, title, access, has_control = "align", "Align statistics", "weights", True

    def run(self, attacker: Attacker) -> Iterator[tuple[int, Classify]]:
        network, encode, images = attacker.network, attacker.weights.encode, attacker.unauthorized.images
        most = None if network.architecture.frozen else max(2, _PIXELS_AT_ONCE // images.shape[1] ** 2)
        sides = [encode(side)[:most] for side in (attacker.authorized.images, images)]
        self._attach(network.trainable(), len(sides[0]))
        with torch.no_grad(), attacker.sampler.device.autocast():
            read(network.trainable(), as_input(torch.cat(sides)))
        yield 0, attacker.classify

    def _attach(self, module: nn.Module, authorized: int) -> None:
        norms = [layer for layer in module.modules() if isinstance(layer, nn.BatchNorm2d)]
        for layer in norms or _dense_layers(module)[:1]:
            layer.register_forward_pre_hook(partial(_before, Alignment(authorized, 1 if norms else -1)))


class Wake(Align):
    """Align the output of every dense layer too, so that units which the lock has switched off respond again."""

    name, title = "wake", "Wake silent units"

    def _attach(self, module: nn.Module, authorized: int) -> None:
        super()._attach(module, authorized)
        for layer in _dense_layers(module):
            layer.register_forward_hook(partial(_after, Alignment(authorized, -1)))


def _dense_layers(module: nn.Module) -> list[nn.Linear]:
    return [layer for layer in module.modules() if type(layer) is nn.Linear]


def _before(align: Alignment, _: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
    return align(inputs[0])


def _after(align: Alignment, _: nn.Module, __: object, output: Tensor) -> Tensor:
    return align(output)
