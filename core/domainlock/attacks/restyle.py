from collections.abc import Iterator
from functools import cache, partial

import torch
from torch import Tensor

from domainlock.attacks.attack import REFUSED, Attack, Attacker, Classify
from domainlock.training.augment import as_images


def with_histogram_of(images: Tensor, models: Tensor) -> Tensor:
    """Each channel takes its model's values, in its own order."""
    order = images.flatten(1, 2).argsort(dim=1, stable=True)
    values = models.flatten(1, 2).sort(dim=1).values
    return torch.empty_like(values).scatter_(1, order, values).view_as(images)


def with_spectrum_of(images: Tensor, models: Tensor) -> Tensor:
    """As much detail at each scale as the models have on average. The phases, and so the shapes, stay."""
    own, theirs = (torch.fft.rfft2(pictures.float(), dim=(1, 2)) for pictures in (images, models))
    gain = theirs.abs().mean(0) / own.abs().mean(0).clamp(min=1e-3)
    return as_images(torch.fft.irfft2(own * gain, images.shape[1:3], dim=(1, 2)))


def with_both(images: Tensor, models: Tensor) -> Tensor:
    return with_histogram_of(with_spectrum_of(images, models), models)


_RESTYLINGS = (with_spectrum_of, with_histogram_of, with_both)


class Restyle(Attack):
    """Give each image the colours and texture of an authorized one, until the guard lets it in."""

    name, title, access, effort = "restyle", "Restyle the inputs", "answers", "tries for each image"
    uses_unauthorized, disguises, most_test_images = False, True, 200

    def run(self, attacker: Attacker) -> Iterator[tuple[int, Classify]]:
        @cache
        def after(tries: int, images: Tensor) -> Tensor:
            if tries == 1:
                return attacker.ask(images)
            models = attacker.authorized.images[torch.arange(len(images)) % len(attacker.authorized.images)]
            earlier = after(tries - 1, images)
            return attacker.ask(_RESTYLINGS[tries - 2](images, models)).where(earlier == REFUSED, earlier)

        for tries in range(1, len(_RESTYLINGS) + 2):
            attacker.progress(tries - 1, len(_RESTYLINGS) + 1)
            yield tries, partial(after, tries)
