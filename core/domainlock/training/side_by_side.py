"""Locking: a network and its unlocked baseline, step by step, side by side."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from domainlock.models.device import Device
from domainlock.models.streaming import Inputs
from domainlock.models.tensor_file import prefixed, under
from domainlock.progress import Begin
from domainlock.training.averaging import Averaged
from domainlock.training.batches import Batch, Pool, Sampler, seeded
from domainlock.training.honest import HonestChanges
from domainlock.training.losses import Losses
from domainlock.training.method import Method
from domainlock.training.optimiser import Schedule
from domainlock.training.trainer import Step, Trainer

_MOST_IMAGES, _FEWEST_IMAGES = 20_000, 256
_MOST_PIXELS, _MOST_IF_FROZEN = 1200 * 224 * 224, 700


@dataclass(frozen=True)
class TrainingData:
    """What a locking method may train on, and make its own images from."""

    authorized: Pool
    unauthorized: Pool | None  # Its labels are -1, unless the method reads them.
    images: Inputs  # Those of the authorized pool, (n, size, size, 3), on the host.
    classes: int
    width: int  # Of the embedding that the last layer reads.
    device: Device
    begin: Begin
    encode: Callable[[Inputs, str], Inputs]  # From images on the host, and what to call them, to the module's inputs.
    label_smoothing: float = 0.0
    honest: HonestChanges | None = None
    groups: Tensor | None = None  # Of the authorized pool's rows. Near-duplicates share one.
    style_widths: Sequence[int] = ()  # Of the blocks that a frozen backbone's features begin with.
    # Puts some of these images on the run's map. It takes the row of the authorized pool that each was made from.
    show: Callable[[Tensor, Tensor], None] = lambda images, parents: None

    @property
    def frozen(self) -> bool:
        """Whether the inputs are a frozen backbone's features. Each image made then costs a pass through it."""
        return self.authorized.inputs.ndim == 2

    @property
    def most_images(self) -> int:
        """How many images of this size are affordable, in memory and in time."""
        most = _MOST_IF_FROZEN if self.frozen else _MOST_IMAGES
        return max(_FEWEST_IMAGES, min(most, _MOST_PIXELS // self.images.shape[1] ** 2))

    def pool(self, images: Inputs, labels: Tensor | None = None, name: str = "made") -> Pool:
        """The method's own uint8 images (n, size, size, 3), ready to draw batches from."""
        labels = torch.full((len(images),), -1) if labels is None else labels
        return Pool(self.encode(images, name), labels.to(self.device.where))


@dataclass(frozen=True)
class LockStep(Step):
    data: TrainingData

    def authorized(self, stream: str = "first") -> Batch:
        """A labelled batch, honestly changed and augmented. The baseline trains on the first stream."""
        inputs, labels, rows = self.pick(self.data.authorized, stream)
        inputs = self.data.honest.applied(self, stream, inputs, rows) if self.data.honest else inputs
        return Batch(self.sampler.augmented(inputs, stream, self.number), labels, rows)

    def unauthorized(self, stream: str = "unauthorized") -> Batch:
        assert self.data.unauthorized is not None, "The method must set trains_on_unauthorized"
        return self.draw(self.data.unauthorized, stream)

    def supervised_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The loss that the baseline has too."""
        return cross_entropy(logits, labels, label_smoothing=self.data.label_smoothing)


class AveragingTrainer(Trainer):
    """What it has learned is the average of its latest weights."""

    def __init__(self, module: nn.Module, *rest: Any) -> None:
        super().__init__(module, *rest)
        self.averaged = Averaged(module)

    def advance(self) -> Losses:
        losses = super().advance()
        self.averaged.follow(self.done)
        return losses

    def weights(self) -> dict[str, Tensor]:
        """Its own and their average, with the optimiser's state."""
        return self.optimiser.state_dict() | prefixed("averaged", self.averaged.module.state_dict())

    def load_weights(self, state: dict[str, Tensor]) -> None:
        self.optimiser.load_state_dict(state)
        self.averaged.module.load_state_dict(under("averaged", state))


class SideBySide(AveragingTrainer):
    """Until the method's shared steps end, the two networks are the same, and only one is trained."""

    def __init__(
        self, module: nn.Module, schedule: Schedule, sampler: Sampler, data: TrainingData, method: Method
    ) -> None:
        def supervise(step: Step) -> Losses:
            batch = (locking := LockStep(**vars(step), data=data)).authorized()
            batch = batch._replace(inputs=_with_others_style(batch.inputs, sum(data.style_widths)))
            return step.minimise(Losses({"supervised": locking.supervised_loss(step.logits(batch)[0], batch.labels)}))

        def update(step: Step) -> Losses:
            if step.number < self.shared_steps:
                return supervise(step)
            if self.baseline is self:
                self._part_ways(self.weights())
            if self.finished_baseline is None:
                self.baseline.advance()
            return method.update(LockStep(**vars(step), data=data))

        with seeded(sampler.seed):
            super().__init__(module, schedule, sampler, update, method.prepare(data))
        self.shared_steps, self._supervise = method.shared_steps(schedule.steps), supervise
        self.baseline: AveragingTrainer = self
        self.finished_baseline: dict[str, Tensor] | None = None  # If given, no baseline is trained.

    def state_dict(self) -> dict[str, Tensor]:
        state = super().state_dict() | self.weights()
        parted = {} if self.baseline is self else prefixed("baseline", self.baseline.weights())
        return state | parted | {"baseline finished": torch.tensor(self.finished_baseline is not None)}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        super().load_state_dict(state)
        self.load_weights(state)
        if self.done > self.shared_steps:
            self.finished_baseline = under("baseline.averaged", state) if state.get("baseline finished") else None
            self._part_ways(under("baseline", state))

    def _part_ways(self, start: dict[str, Tensor]) -> None:
        self.baseline = AveragingTrainer(copy.deepcopy(self.module), self.schedule, self.sampler, self._supervise)
        self.baseline.load_weights(start)
        self.baseline.done = self.done
        self.baseline.averaged.module.load_state_dict(self.finished_baseline or {}, strict=False)


def _with_others_style(inputs: Tensor, width: int) -> Tensor:
    """A baseline learns to ignore a frozen backbone's style, which would cost it accuracy on other domains."""
    return torch.cat([inputs[:, :width].roll(1, 0), inputs[:, width:]], dim=1) if width else inputs
