"""Times each place where the library does not use torch's own optimiser or layers, beside torch's way."""

import copy
import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median

from benchmarks.common import print_header, print_row
from domainlock.runs.tuning import tune_process

_TURNS = 9
_FIRST_STEP = "import torch; from domainlock.training.optimiser import AdamW; m = torch.nn.Linear(3, 3); {}.step()"


def compare(work: str, torchs: Callable[[], object], ours: Callable[[], object]) -> None:
    """The two take turns, after one to warm up."""

    def seconds(function: Callable[[], object]) -> float:
        began, _ = time.perf_counter(), function()
        return time.perf_counter() - began

    turns = [(seconds(torchs), seconds(ours)) for _ in range(1 + _TURNS)][1:]
    theirs, own = map(median, zip(*turns, strict=True))
    print_row([work, f"{1000 * theirs:,.0f} ms", f"{1000 * own:,.0f} ms", f"{theirs / own:.2f}×"])


def main() -> None:
    def process(optimiser: str) -> Callable[[], object]:
        return lambda: subprocess.run([sys.executable, "-c", _FIRST_STEP.format(optimiser)], check=True)

    print_header("Work", "torch's own", "Ours", "Ratio")
    compare(
        "A new process, to its first AdamW step", process("torch.optim.AdamW(m.parameters())"), process("AdamW(m, 0)")
    )

    tune_process()
    import torch

    from domainlock.models.backbone import Backbone, channel_statistics
    from domainlock.models.device import Device
    from domainlock.models.shortcuts import LeanConv2d

    device = Device.choose("cpu")

    def run(backbone: Backbone, images: torch.Tensor) -> Callable[[], object]:
        def once() -> None:
            with device.autocast(), torch.set_grad_enabled(backbone.training):
                output = backbone(images)
            if backbone.training:
                output.sum().backward()

        device.place(backbone)
        return once

    plain = copy.deepcopy(lean := Backbone("vgg11", 32).train())
    for layer in plain.modules():
        layer.__class__ = torch.nn.Conv2d if isinstance(layer, LeanConv2d) else type(layer)
    small, large = torch.rand(64, 32, 32, 3).permute(0, 3, 1, 2), torch.rand(4, 224, 224, 3).permute(0, 3, 1, 2)
    compare("VGG-11 forward and back, 64 images of 32 px: `LeanConv2d`", run(plain, small), run(lean, small))
    resnet = Backbone("resnet50", 224).eval()
    compare("ResNet-50 on 4 photographs: BatchNorm folded in", run(resnet, large), run(resnet.rounded(), large))
    maps = torch.rand(32, 56, 56, 256)
    compare("Channel statistics of 32 maps", lambda: torch.std_mean(maps, (1, 2)), lambda: channel_statistics(maps))


if __name__ == "__main__":
    main()
