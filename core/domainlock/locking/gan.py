"""G-NTL's conditional least-squares GAN. It works at 32 px, whatever the size of the images."""

import copy
import math

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, cross_entropy, interpolate

from domainlock.locking.losses import squared_mmd
from domainlock.models.device import Device
from domainlock.models.inference import in_batches
from domainlock.models.streaming import Inputs, Streamed, as_stack

_MOST_IMAGES = 20_000
_SIDE, _LATENT, _BATCH, _FEATURES = 32, 256, 64, 128
_CLASS_WEIGHT = 0.5


class Generator(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.meanings = nn.Embedding(classes, _LATENT)
        self.start = nn.Linear(_LATENT, 128 * 4 * 4)
        self.blocks = nn.Sequential(
            *(nn.BatchNorm2d(128), nn.ReLU(), nn.ConvTranspose2d(128, 64, 4, 2, 1)),
            *(nn.BatchNorm2d(64), nn.ReLU(), nn.ConvTranspose2d(64, 32, 4, 2, 1)),
            *(nn.BatchNorm2d(32), nn.ReLU(), nn.ConvTranspose2d(32, 3, 4, 2, 1), nn.Tanh()),
        )

    def forward(self, labels: Tensor) -> Tensor:
        noise = torch.randn(len(labels), _LATENT).to(labels.device)
        return self.blocks(self.start(self.meanings(labels) + noise).view(-1, 4, 4, 128).permute(0, 3, 1, 2))


class Discriminator(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            *(nn.Conv2d(3, 32, 4, 2, 1), nn.LeakyReLU(0.2)),
            *(nn.Conv2d(32, 64, 3, 2, 1), nn.LeakyReLU(0.2)),
            *(nn.Conv2d(64, 128, 3, 2, 1), nn.LeakyReLU(0.2)),
            *(nn.Flatten(), nn.Linear(128 * 4 * 4, _FEATURES), nn.LeakyReLU(0.2)),
        )
        self.outputs = nn.Linear(_FEATURES, 1 + classes)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Features, how real each image looks, and class logits."""
        features = self.features(images)
        outputs = self.outputs(features).float()
        return features.float(), outputs[:, 0], outputs[:, 1:]


class Gan:
    def __init__(self, images: Inputs, labels: Tensor, device: Device) -> None:
        # Its optimisers do not scale the loss, which float16 would need.
        self._device = Device(device.where, torch.float32) if device.dtype == torch.float16 else device
        rows = slice(None, None, math.ceil(len(images) / _MOST_IMAGES))
        images, labels = Streamed(as_stack(images).select(rows)), labels[rows]
        self._images = in_batches(lambda part: _resized(part, _SIDE) / 127.5 - 1, images, self._device)
        self._labels, self._side = labels.to(device.where), images.shape[1]
        self.steps_per_epoch = math.ceil(len(images) / _BATCH)
        classes = int(labels.max()) + 1
        self.generator, self.discriminator = device.place(Generator(classes)), device.place(Discriminator(classes))
        self._optimisers = _adam(self.generator), _adam(self.discriminator)

    def train_step(self) -> None:
        real, labels = self._batch()
        with self._device.autocast():
            fake = self.generator(labels)
            _, realness, logits = self.discriminator(torch.cat([real, fake.detach()]))
        loss = (realness[:_BATCH] - 1).square().mean() + realness[_BATCH:].square().mean()
        _descend(self._optimisers[1], loss + cross_entropy(logits[:_BATCH], labels))
        with self._device.autocast():
            _, realness, logits = self.discriminator(fake)
        _descend(self._optimisers[0], (realness - 1).square().mean() + cross_entropy(logits, labels))

    def shifted_generator(self, distance: float, frozen_share: float, steps: int) -> Generator:
        """A copy tuned on −min(distance, MMD²) + CE / 2, with the first share of each layer's weights frozen."""
        generator = copy.deepcopy(self.generator)
        for weight in generator.parameters():
            free = torch.ones_like(weight)
            free[: int(frozen_share * len(free))] = 0
            weight.register_hook(free.mul)
        optimiser = _adam(generator)
        for _ in range(steps):
            real, labels = self._batch()
            with self._device.autocast():
                features, _, logits = self.discriminator(generator(labels))
                with torch.no_grad():
                    real_features = self.discriminator(real)[0]
            moved = squared_mmd(real_features, features).clamp(max=distance)
            _descend(optimiser, _CLASS_WEIGHT * cross_entropy(logits, labels) - moved)
        return generator

    @torch.no_grad()
    def sample(self, generator: Generator, count: int) -> tuple[Tensor, Tensor]:
        """Images like the given ones, blurred 3×3 and on the host, with their labels."""
        labels = self._labels[torch.randint(len(self._labels), (count,))]
        images = _resized(avg_pool2d(generator(labels), 3, 1, 1, count_include_pad=False), self._side)
        return (127.5 * (images + 1)).round().byte().permute(0, 2, 3, 1).cpu(), labels.cpu()

    def _batch(self) -> tuple[Tensor, Tensor]:
        rows = self._device.send(torch.randint(len(self._labels), (_BATCH,)))
        return self._images[rows], self._labels[rows]


def _resized(images: Tensor, side: int) -> Tensor:
    return interpolate(images, (side, side), mode="bilinear", antialias=True)


def _adam(module: nn.Module) -> torch.optim.Adam:
    return torch.optim.Adam(module.parameters(), 2e-4, (0.5, 0.999), fused=True)


def _descend(optimiser: torch.optim.Adam, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()
