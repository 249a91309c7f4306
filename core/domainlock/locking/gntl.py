from typing import TYPE_CHECKING, Any

from pydantic import Field

from domainlock.locking.ntl import Ntl

if TYPE_CHECKING:
    from domainlock.training.batches import Batch
    from domainlock.training.side_by_side import LockStep, TrainingData

_DISTANCES = (0.1, 0.2, 0.3, 0.4, 0.5)
_DIRECTIONS = 4
_SAMPLES = 512  # For each distance and direction.
_TUNING_EPOCHS = 2


class Gntl(Ntl):
    """Needs only authorized images: NTL against neighbouring domains that a GAN makes up.

    The source-only form of Wang et al., "Non-Transferable Learning" (ICLR 2022), without the watermark patch.
    """

    name = "gntl"
    title = "G-NTL"
    trains_on_unauthorized = False
    reads_unauthorized_labels = False
    makes_images = True

    gan_steps: int = Field(1000, ge=1, le=1_000_000, title="GAN steps", description="Steps that the GAN trains for.")

    def prepare(self, data: TrainingData) -> dict[str, Any]:
        import torch

        from domainlock.locking.gan import Gan

        progress, gan = data.begin("Making negatives"), Gan(data.images, data.authorized.labels, data.device)
        shifts = [(distance, direction / _DIRECTIONS) for distance in _DISTANCES for direction in range(_DIRECTIONS)]
        tuning = min(self.gan_steps, _TUNING_EPOCHS * gan.steps_per_epoch)
        total, count = self.gan_steps + len(shifts) * tuning, min(_SAMPLES, data.most_images // len(shifts))
        for done in range(1, self.gan_steps + 1):
            gan.train_step()
            progress(done, total)
        samples = []
        for number, (distance, frozen_share) in enumerate(shifts, 1):
            samples.append(gan.sample(gan.shifted_generator(distance, frozen_share, tuning), count))
            progress(self.gan_steps + number * tuning, total)
        images, labels = map(torch.cat, zip(*samples, strict=True))
        return {"generated": data.pool(images, labels, "generated")}

    def _target(self, step: LockStep) -> Batch:
        return step.draw(step.state.generated, "generated")
