"""Finding the layers of any network at which to read an image's style."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

STYLE_STAGES = 4


def find_stages(body: nn.Module, image_size: int, chosen: Sequence[str] = ()) -> tuple[dict[str, int], int]:
    """Each stage's name and channels, and the width of the output, from a trial pass.

    The stages are those `chosen`, or those that the body lists if the pass bears them out, or else its outer blocks.
    """
    shapes: dict[str, list[torch.Size]] = defaultdict(list)  # In the order in which the layers ran.

    def record(name: str, _: nn.Module, __: object, output: object) -> None:
        shapes[name].append(output.shape if isinstance(output, Tensor) else torch.Size())

    layers = dict(body.named_modules())
    hooks = [layer.register_forward_hook(partial(record, name)) for name, layer in layers.items()]
    with torch.no_grad():
        body.eval()(torch.zeros(1, 3, image_size, image_size))
    for hook in hooks:
        hook.remove()
    if len(output := shapes[""][0]) != 2:
        raise ValueError("it must give one row of features for each image.")
    layout = getattr(body, "output_fmt", None)
    channels = {
        name: last[-1 if channels_last(last, layout) else 1]
        for name, (*_, last) in shapes.items()
        if len(last) in (3, 4) and last[0] == 1
    }
    listed = {stage["module"]: stage["num_chs"] for stage in getattr(body, "feature_info", ())}
    names = list(chosen) or _spread(list(listed))
    if not chosen and not (names and all(channels.get(name) == listed[name] for name in names)):
        blocks = [name for name in channels if len(shapes[name]) == 1 and any(True for _ in layers[name].parameters())]
        names = _spread(_outermost(blocks))
    if not names:
        raise ValueError("none of its layers gives feature maps or tokens, which the guard needs.")
    return {name: channels[name] for name in names}, output[1]


def class_token_stages(body: nn.Module) -> list[str]:
    """Three blocks from half of a vision transformer's depth on. Before that, its class token has seen little."""
    if type(body).__module__ != "timm.models.vision_transformer" or not body.has_class_token:
        return []
    depth = len(list(body.get_submodule("blocks").children()))
    return list(dict.fromkeys(f"blocks.{max(0, depth * sixths // 6 - 1)}" for sixths in (3, 4, 5)))


def channels_last(shape: torch.Size, layout: str | None) -> bool:
    """Tokens have their channels last. Maps are square, which tells their channels from their sides."""
    return len(shape) != 4 or layout == "NHWC" or shape[1] == shape[2] != shape[3]


def _outermost(blocks: list[str]) -> list[str]:
    """A block gives way to those inside it, the largest block first, until there are enough to choose from."""

    def inside(outer: str) -> list[str]:
        return [name for name in blocks if name.startswith(f"{outer}.")]

    while True:
        inner = {name for outer in blocks for name in inside(outer)}
        outer = [name for name in blocks if name not in inner]
        if len(outer) > STYLE_STAGES or not inner:
            return outer
        blocks.remove(max(outer, key=lambda name: len(inside(name))))


def _spread(names: list[str]) -> list[str]:
    """Evenly, from the first to the last but one: the pooled features stand for the last."""
    names = names if len(names) <= STYLE_STAGES else names[:-1]
    picks = torch.linspace(0, len(names) - 1, min(STYLE_STAGES, len(names)), device="cpu").round().int()
    return [names[pick] for pick in picks.tolist()]
