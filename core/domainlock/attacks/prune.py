from collections import defaultdict
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from domainlock.attacks.attack import Attack, Attacker, Classify


class Prune(Attack):
    """Cut the units that are quietest on authorized images: a lock may live in them."""

    name, title, access = "prune", "Prune quiet units", "weights"
    uses_unauthorized, has_control = False, True
    strengths = (0.1, 0.3, 0.5)  # The share of each layer's inputs.

    def run(self, attacker: Attacker) -> Iterator[tuple[int, Classify]]:
        network, activity = attacker.network, defaultdict[nn.Module, list[Tensor]](list)

        def record(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            channels_last = inputs[0].movedim(1 if isinstance(layer, nn.Conv2d) else -1, -1)
            activity[layer].append(channels_last.flatten(0, -2).abs().float().mean(0))

        layers = [layer for layer in network.trainable().modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
        # The first reads pixels or features, which are no units.
        hooks = [layer.register_forward_pre_hook(record) for layer in layers[1:-1] if getattr(layer, "groups", 1) == 1]
        embedding = attacker.predict(attacker.authorized.images, lambda output: output.embedding)
        record(network.head.last_layer, (embedding,))
        for hook in hooks:
            hook.remove()
        for layer in filter(activity.__contains__, layers):
            order = torch.stack(activity[layer]).mean(0).argsort()
            layer.weight.detach()[:, order[: int(attacker.strength * len(order))]] = 0
        yield 0, attacker.classify
