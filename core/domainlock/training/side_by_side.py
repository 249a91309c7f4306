"""Locking: a network and its unlocked baseline, step by step, side by side."""

import copy

import torch
from torch import Tensor, nn

from domainlock.models.network import read
from domainlock.models.tensor_file import prefixed, under
from domainlock.training.batches import Sampler
from domainlock.training.inference import in_batches
from domainlock.training.learner import Learner, Schedule
from domainlock.training.method import Losses, Method
from domainlock.training.step import Material, Step
from domainlock.training.streaming import Inputs


class Trainer:
    """Until the method's shared steps end, the two networks are the same, and only one is trained."""

    def __init__(
        self,
        module: nn.Module,
        method: Method,
        baseline_method: Method,
        schedule: Schedule,
        sampler: Sampler,
        material: Material,
    ) -> None:
        self.done = 0
        self._method, self._baseline_method = method, baseline_method
        self.schedule, self._sampler, self.material = schedule, sampler, material
        self.shared_steps = method.shared_steps(schedule.steps)
        self.locked = self.baseline = Learner(module, sampler.device, schedule.weight_decay)
        # The pool whose labels are the network's own answers.
        self._unlabelled = None if method.reads_unauthorized_labels else material.unauthorized
        self.finished_baseline: dict[str, Tensor] | None = None  # If given, no baseline is trained.
        module.train()

    def advance(self) -> Losses:
        """One step. Nothing in it waits for the device."""
        if self.done == self.shared_steps:
            self._part_ways()
            if self._unlabelled is not None:
                self._unlabelled.labels.copy_(self.answers(self.locked, self._unlabelled.inputs)[0])
        parted = self.locked is not self.baseline
        if parted and self.finished_baseline is None:
            self._descend(self.baseline, self._baseline_method)
        losses = self._descend(self.locked, self._method if parted else self._baseline_method)
        self.done += 1
        return losses

    def answers(self, learner: Learner, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The class and the refusal score of each input."""

        def outputs(part: Tensor) -> Tensor:
            reading = read(learner.module, part)
            return torch.stack([reading.logits.argmax(1), reading.refusals], dim=1)

        learner.module.eval()
        classes, refusals = in_batches(outputs, inputs, self._sampler.device).T
        learner.module.train()
        return classes.long(), refusals

    def state(self) -> dict[str, Tensor]:
        state = {"done": torch.tensor(self.done), "random": torch.get_rng_state()}
        if self._unlabelled is not None:
            state["answers"] = self._unlabelled.labels
        if self.locked is not self.baseline:
            state |= prefixed("baseline", self.baseline.state())
            state["baseline finished"] = torch.tensor(self.finished_baseline is not None)
        return state | prefixed("locked", self.locked.state())

    def restore(self, state: dict[str, Tensor]) -> None:
        self.done = int(state["done"])
        torch.set_rng_state(state["random"])
        if self._unlabelled is not None:
            self._unlabelled.labels.copy_(state["answers"])
        if self.done > self.shared_steps:
            self.finished_baseline = under("baseline.module", state) if state.get("baseline finished") else None
            self._part_ways()
            self.baseline.restore(under("baseline", state))
        self.locked.restore(under("locked", state))

    def _part_ways(self) -> None:
        self.baseline = copy.deepcopy(self.locked)
        if self.finished_baseline is not None:
            self.baseline.module.load_state_dict(self.finished_baseline, strict=False)

    def _descend(self, learner: Learner, method: Method) -> Losses:
        steps = self.schedule.steps
        step = Step(self.done, steps, learner.module, self._sampler, self.material)
        losses = method.losses(step)
        learner.descend(losses.total(), self.schedule.rate_at(self.done))
        return losses
