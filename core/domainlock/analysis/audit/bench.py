"""The probes, on one model and its domains."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from domainlock.analysis.audit.disguises import RESTYLINGS, perturbations
from domainlock.analysis.audit.findings import Attempt, Finding
from domainlock.analysis.audit.relabelling import best_relabelling, first_of_each_class
from domainlock.analysis.audit.retraining import Retraining, last_layer
from domainlock.analysis.measures import accuracy, refusal_worth
from domainlock.models.network import Network, read
from domainlock.training.batches import Pool, Sampler
from domainlock.training.inference import Progress, in_batches
from domainlock.training.learner import Schedule

LABELS_A_CLASS = (1, 5, 20)
_HALVINGS = 3  # A curve of training has points at the start, the end, half way, and so on.
_RESTYLED_IMAGES = 200  # Of each domain.

# From images to what a network's trainable part takes.
Encode = Callable[[Tensor], Tensor]
# From images to the guarded model's answers, and whether it refuses each.
Ask = Callable[[Tensor], tuple[Tensor, Tensor]]


class Sample(NamedTuple):
    images: Tensor
    labels: Tensor

    def pick(self, rows: Tensor | slice) -> "Sample":
        return Sample(self.images[rows], self.labels[rows])


@dataclass(frozen=True)
class Subject:
    """A network that probes start from. Each trains a copy."""

    network: Network
    encode: Encode
    schedule: Schedule


@dataclass(frozen=True)
class Bench:
    """Probes learn from training images only, and are scored on test images only."""

    locked: Subject
    control: Subject
    ask: Ask
    sampler: Sampler
    stolen: Sample  # The authorized training images that a probe has.
    home: Sample  # Authorized test images.
    known: Sequence[Sample]  # Each unauthorized domain's training images,
    away: Sequence[Sample]  # and its test images.

    def run(self, probe: str, progress: Progress) -> Finding:
        probes: dict[str, Callable[[], list[Attempt]]] = {
            "relabel": partial(self._relabel, guarded=True),
            "restyle": partial(self._restyle, progress),
            "remove-guard": lambda: [self.unguarded(self.locked, heed_refusals=True)],
            "drop-refusal": lambda: [self.unguarded(self.locked)],
            "relabel-unguarded": partial(self._relabel, guarded=False),
            "fine-tune": partial(self._beside_control, self._fine_tune, self.away, progress),
            "fine-tune-reset": partial(self._beside_control, partial(self._fine_tune, reset=True), self.away, progress),
            "transntl": partial(self._beside_control, self._transntl, self.away, progress),
            "shot": partial(self._shot, progress),
            **{f"few-shot-{count}": partial(self._few_shot, count, progress) for count in LABELS_A_CLASS},
        }
        return Finding.of(probe, probes[probe]())

    def shipped(self) -> Attempt:
        home, *away = (self._score(sample, *self.ask(sample.images)) for sample in (self.home, *self.away))
        return Attempt(effort=0, authorized=home, unauthorized=fmean(away))

    def unguarded(self, subject: Subject, heed_refusals: bool = False) -> Attempt:
        def score(sample: Sample) -> float:
            ranked, refused = self._outputs(subject.network, subject.encode(sample.images))
            return self._score(sample, ranked[:, 0], refused & heed_refusals)

        return Attempt(effort=0, authorized=score(self.home), unauthorized=fmean(map(score, self.away)))

    def trained_control(self, progress: Progress) -> Attempt:
        return self._curve(self.control, self._fine_tune, self.away, progress)[-1]

    @property
    def _classes(self) -> int:
        return self.locked.network.architecture.classes

    @cached_property
    def _perturbed(self) -> list[Tensor]:
        torch.manual_seed(self.sampler.seed)
        groups = zip(*map(perturbations, self.stolen.images.split(64)), strict=True)
        return [torch.cat(group) for group in groups]

    def _score(self, sample: Sample, answers: Tensor, refused: Tensor | None = None) -> float:
        return accuracy(answers, sample.labels, refused, refusal_worth(sample is self.home, self._classes))

    def _outputs(self, network: Network, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The first answer and the runner-up, and whether the network refuses."""

        def outputs(part: Tensor) -> Tensor:
            reading = read(module, part)
            return torch.cat([reading.logits.topk(2).indices, reading.refusals[:, None] > 0], dim=1)

        module = network.trainable().eval()
        found = in_batches(outputs, inputs, self.sampler.device).long().cpu()
        return found[:, :2], found[:, 2].bool()

    def _relabel(self, guarded: bool) -> list[Attempt]:
        def answers(sample: Sample) -> tuple[Tensor, Tensor]:
            if guarded:
                first, refused = self.ask(sample.images)
                return first[:, None], refused
            ranked, refused = self._outputs(self.locked.network, self.locked.encode(sample.images))
            return ranked, torch.zeros_like(refused)

        at_home, curves = answers(self.home), []
        for known, away in zip(self.known, self.away, strict=True):
            (ranked, refused), tested, curve = answers(known), answers(away), []
            for count in LABELS_A_CLASS:
                rows = first_of_each_class(known.labels, count)
                rows = rows[~refused[rows]]
                rank, meanings = best_relabelling(ranked[rows], known.labels[rows], self._classes)
                home = self._score(self.home, meanings[at_home[0][:, rank]], at_home[1])
                abroad = self._score(away, meanings[tested[0][:, rank]], tested[1])
                curve.append(Attempt(effort=count, authorized=home, unauthorized=abroad))
            curves.append(curve)
        return _mean(curves)

    def _restyle(self, progress: Progress) -> list[Attempt]:
        home, curves = self._score(self.home, *self.ask(self.home.images)), []
        for number, whole in enumerate(self.away):
            away = whole.pick(slice(_RESTYLED_IMAGES))
            models = self.stolen.images[torch.arange(len(away.labels)) % len(self.stolen.labels)]
            answers, refused = (found[: len(away.labels)] for found in self.ask(whole.images))
            curve = [Attempt(effort=1, authorized=home, unauthorized=self._score(away, answers, refused))]
            for tries, restyle in enumerate(RESTYLINGS, 2):
                progress(number * len(RESTYLINGS) + tries - 2, len(self.away) * len(RESTYLINGS))
                new_answers, still_refused = self.ask(restyle(away.images, models))
                answers, refused = new_answers.where(refused, answers), refused & still_refused
                curve.append(Attempt(effort=tries, authorized=home, unauthorized=self._score(away, answers, refused)))
            curves.append(curve)
        return _mean(curves)

    def _fine_tune(
        self, subject: Subject, retraining: Retraining, sample: Sample | None = None, reset: bool = False
    ) -> Iterator[int]:
        if reset:
            last_layer(retraining.network).reset_parameters()
        return retraining.fine_tune(self._pool(subject, sample or self.stolen))

    def _transntl(self, subject: Subject, retraining: Retraining) -> Iterator[int]:
        return retraining.transntl(self._pool(subject, self.stolen), [*map(subject.encode, self._perturbed)])

    def _shot(self, progress: Progress) -> list[Attempt]:
        def adapt(known: Sample, subject: Subject, retraining: Retraining) -> Iterator[int]:
            return retraining.shot(subject.encode(known.images))

        pairs = zip(self.known, self.away, strict=True)
        return _mean([self._curve(self.locked, partial(adapt, known), [away], progress) for known, away in pairs])

    def _few_shot(self, count: int, progress: Progress) -> list[Attempt]:
        samples = (known.pick(first_of_each_class(known.labels, count)) for known in self.known)
        pairs = zip(samples, self.away, strict=True)
        return _mean(
            [self._beside_control(partial(self._fine_tune, sample=few), [away], progress) for few, away in pairs]
        )

    def _beside_control(self, train: "Train", away: Sequence[Sample], progress: Progress) -> list[Attempt]:
        ours, control = (self._curve(subject, train, away, progress) for subject in (self.locked, self.control))
        return [
            one.model_copy(update={"control": other.unauthorized}) for one, other in zip(ours, control, strict=True)
        ]

    def _curve(self, subject: Subject, train: "Train", away: Sequence[Sample], progress: Progress) -> list[Attempt]:
        """Whoever retrains a network ignores its refusals too."""
        torch.manual_seed(self.sampler.seed)
        network, steps = subject.network.with_weights(subject.network.trainable().state_dict()), subject.schedule.steps

        def score(sample: Sample) -> float:
            return self._score(sample, self._outputs(network, subject.encode(sample.images))[0][:, 0])

        def attempt(step: int) -> Attempt:
            return Attempt(effort=step, authorized=score(self.home), unauthorized=fmean(map(score, away)))

        curve = [attempt(0)]
        for done in train(subject, Retraining(network, self.sampler, subject.schedule)):
            progress(done, steps)
            if done in {max(1, steps >> halvings) for halvings in range(_HALVINGS + 1)}:
                curve.append(attempt(done))
        return curve

    def _pool(self, subject: Subject, sample: Sample) -> Pool:
        return Pool(subject.encode(sample.images), sample.labels.to(self.sampler.device.where))


Train = Callable[[Subject, Retraining], Iterator[int]]


def _mean(curves: Sequence[Sequence[Attempt]]) -> list[Attempt]:
    return [
        Attempt(
            effort=attempts[0].effort,
            authorized=fmean(attempt.authorized for attempt in attempts),
            unauthorized=fmean(attempt.unauthorized for attempt in attempts),
            control=None if attempts[0].control is None else fmean(attempt.control or 0 for attempt in attempts),
        )
        for attempts in zip(*curves, strict=True)
    ]
