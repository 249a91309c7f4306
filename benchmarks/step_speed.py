"""TDSO steps a second: our loop beside a plain one with the same network, batch and loss.

The plain loop is written as research code is: float32, a DataLoader with per-image transforms over images
in memory, and default Adam. Ours also trains the baseline in a run, which is left out here.
"""

import statistics
import time
from collections.abc import Callable
from itertools import chain, repeat
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from benchmarks.common import print_header, print_row
from domainlock.data.domain import load_domain
from domainlock.locking.tdso import Tdso
from domainlock.models.architecture import Architecture
from domainlock.models.network import Network
from domainlock.training.augment import jiggle
from domainlock.training.batches import Pool, Sampler
from domainlock.training.device import Device
from domainlock.training.learner import Learner
from domainlock.training.step import Material, Step

# Backbone, image size, batch size, and steps in each of three timings.
CASES = [("small-cnn", 32, 64, 60), ("vgg11", 32, 32, 10), ("resnet50", 224, 32, 1)]


class Transformed(Dataset[Any]):
    def __init__(self, pool: Pool) -> None:
        self.images = [Image.fromarray(image) for image in pool.inputs[:].cpu().numpy()]
        self.labels = pool.labels.tolist()
        moves = transforms.RandomAffine(10, (0.08, 0.08), (0.85, 1.15))
        self.transform = transforms.Compose([moves, transforms.ToTensor()])

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return self.transform(self.images[index]), self.labels[index]


def plain_loop(network: Network, pools: list[Pool], batch: int, device: Device) -> Callable[[], None]:
    module = network.trainable().to(device.where).train()
    optimiser = torch.optim.Adam(module.parameters(), 1e-4)
    loaders = [DataLoader(Transformed(pool), batch, shuffle=True, drop_last=True) for pool in pools]
    batches = zip(*(chain.from_iterable(repeat(loader)) for loader in loaders), strict=True)

    def step() -> None:
        (images, labels), (others, _) = next(batches)
        logits, other_logits = module(255 * torch.cat([images, others]).to(device.where)).chunk(2)
        wrong = (other_logits.argmax(1) + 1) % logits.shape[1]
        optimiser.zero_grad()
        (cross_entropy(logits, labels.to(device.where)) + cross_entropy(other_logits, wrong)).backward()
        optimiser.step()

    return step


def our_loop(network: Network, pools: list[Pool], batch: int, device: Device) -> Callable[[], None]:
    learner = Learner(device.place(network).trainable().train(), device, 0)
    method, sampler = (
        Tdso(pseudo_labels="current", strength=1, warm_up=0, ramp=0),
        Sampler(device, 0, batch, jiggle),
    )
    numbers = iter(range(10**6))

    def step() -> None:
        terms = method.losses(Step(next(numbers), 10**6, learner.module, sampler, Material(pools[0], pools[1]))).terms
        learner.descend(terms["supervised"] + terms["lock"], 1e-4)

    return step


def rate(step: Callable[[], None], count: int, device: Device) -> float:
    began = time.perf_counter()
    for _ in range(count):
        step()
    torch.zeros(1, device=device.where).item()  # Waits for a GPU to finish.
    return count / (time.perf_counter() - began)


def main() -> None:
    device = Device.choose()
    print(device)
    print_header("Network", "Batch", "Plain, steps/s", "Ours, steps/s", "Ratio")
    for backbone, size, batch, count in CASES:
        pools = []
        for name in ("scanned-digits", "printed-digits"):
            domain = load_domain(name, name, size)
            labels = torch.tensor([int(str(label)) for label in domain.labels], device=device.where)
            pools.append(Pool(torch.from_numpy(domain.images[:]).to(device.where), labels))
        architecture = Architecture(backbone=backbone, image_size=size, frozen=False, classes=10)
        loops = [loop(Network(architecture), pools, batch, device) for loop in (plain_loop, our_loop)]
        timings = [[rate(loop, count, device) for loop in loops] for _ in range(4)][1:]  # The first warms up.
        plain, ours = map(statistics.median, zip(*timings, strict=True))
        print_row(
            [
                f"{backbone}, {size} px",
                f"{batch} + {batch}",
                f"{plain:.3g}",
                f"{ours:.3g}",
                f"{ours / plain:.1f}×",
            ]
        )


if __name__ == "__main__":
    main()
