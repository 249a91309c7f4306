"""The baseline, as research code writes it: float32, a DataLoader with per-image transforms, and default Adam.

It has no handicap: its training images are decoded beforehand, and its losses are our own vectorised ones.
As a command, it classifies a folder of class folders with ResNet-50.
"""

import sys
from collections.abc import Callable
from itertools import chain, repeat
from typing import Any

import timm
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, Dataset
from torchvision import datasets, transforms

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_LOADING_PROCESSES = 4 if DEVICE == "cuda" else 0  # On a CPU they would take the cores from the network.


class Transformed(Dataset[Any]):
    def __init__(self, images: Tensor, labels: Tensor) -> None:
        self.images, self.labels = [Image.fromarray(image) for image in images.numpy()], labels.tolist()
        moves = transforms.RandomAffine(10, (0.08, 0.08), (0.85, 1.15))
        self.transform = transforms.Compose([moves, transforms.ToTensor()])

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return self.transform(self.images[index]), self.labels[index]


def training_step(
    method: str, backbone: nn.Module, head: nn.Module, domains: list[tuple[Tensor, Tensor]], batch: int
) -> Callable[[], None]:
    from domainlock.locking.chi_square import chi_square_divergence, project_on_ball
    from domainlock.locking.dso import scaling
    from domainlock.locking.losses import capped_divergence, shifted_label_loss, squared_mmd
    from domainlock.models.shortcuts import LeanConv2d

    module = nn.Sequential(backbone, head).to(DEVICE).train()
    for layer in module.modules():
        if isinstance(layer, LeanConv2d):
            layer.__class__ = nn.Conv2d  # type: ignore[assignment]
    optimiser = torch.optim.Adam(module.parameters(), 1e-4)
    options: dict[str, Any] = {"num_workers": _LOADING_PROCESSES, "persistent_workers": _LOADING_PROCESSES > 0}
    loaders = [
        DataLoader(Transformed(*domain), batch, shuffle=True, drop_last=True, **options)
        for domain in (domains[0], domains[method != "dso"])
    ]
    batches = zip(*(chain.from_iterable(repeat(loader)) for loader in loaders), strict=True)

    def lock(features: Tensor, logits: Tensor, labels: Tensor) -> Tensor:
        if method == "tdso":
            return shifted_label_loss(logits, logits.argmax(1)).mean()
        if method == "ntl":
            return -capped_divergence(logits, labels, 0.1) * (0.1 * squared_mmd(*features.chunk(2))).clamp(max=1)
        weights = project_on_ball(cross_entropy(logits, labels, reduction="none").detach(), 1)
        return scaling(chi_square_divergence(weights)) * (weights * shifted_label_loss(logits, labels)).mean()

    def step() -> None:
        (images, labels), (others, other_labels) = next(batches)
        features = backbone(255 * torch.cat([images, others]).to(DEVICE))
        logits, other_logits = head(features).chunk(2)
        optimiser.zero_grad()
        (cross_entropy(logits, labels.to(DEVICE)) + lock(features, other_logits, other_labels.to(DEVICE))).backward()
        optimiser.step()

    return step


@torch.no_grad()
def classify(folder: str) -> None:
    model = timm.create_model("resnet50.tv_in1k", pretrained=True).to(DEVICE).eval()
    usual = [transforms.Resize((224, 224)), transforms.ToTensor(), transforms.Normalize(0.45, 0.225)]
    images = datasets.ImageFolder(folder, transforms.Compose(usual))
    for batch, _ in DataLoader(images, 32, num_workers=_LOADING_PROCESSES):
        print(model(batch.to(DEVICE)).argmax(1).tolist())


if __name__ == "__main__":
    classify(sys.argv[1])
