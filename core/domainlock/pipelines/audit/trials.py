"""Running attacks on one model. They learn from training images only, and are scored on test images only."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from domainlock.attacks.attack import REFUSED, Attack, Attacker, Classify, Sample, Start
from domainlock.attacks.fine_tune import FineTune
from domainlock.attacks.relabel import LABELS_A_CLASS
from domainlock.data.dataset import Dataset, SplitDomain
from domainlock.data.selection import Selection, images_of, labels_of, rows_of, thinned
from domainlock.data.stack import Stack
from domainlock.deciding.model import LockedModel
from domainlock.errors import ConfigError, DataError, ModelError
from domainlock.evaluation.audit import Attempt, Finding
from domainlock.evaluation.measures import accuracy, refusal_worth
from domainlock.models.architecture import BUILT_IN_BACKBONES, OWN, Architecture
from domainlock.models.inference import FeatureExtractor, predict
from domainlock.models.network import Network
from domainlock.models.streaming import Streamed
from domainlock.pipelines.audit.config import AuditConfig
from domainlock.progress import Progress
from domainlock.training.augment import random_affine
from domainlock.training.batches import Sampler, first_of_each_class
from domainlock.training.feature_cache import FeatureCache
from domainlock.training.optimiser import Schedule

_TEST_IMAGES, _TRAINING_IMAGES, _CHOOSING_IMAGES = 500, 1000, 200  # Of each domain, at most.
_STOLEN_SHARE, _FEWEST_STOLEN, _MOST_STOLEN = 0.1, 32, 1000
_BATCH = 32
_SMALL_RATE, _LARGE_RATE = 1e-4, 1e-3  # For a pretrained backbone that trains, and for all else.


class _Turn(NamedTuple):
    """Unauthorized images for one run of an attack: to learn from, to choose its strength by, and to score it on."""

    training: Sample
    choosing: list[Sample]
    tests: list[Sample]


class Trials:
    def __init__(
        self, config: AuditConfig, model: LockedModel, baseline: Network | None, dataset: Dataset, progress: Progress
    ) -> None:
        self._model, self._baseline, self._progress, self._steps = model, baseline, progress, config.steps
        sources, others = dataset.sources, dataset.domains[len(dataset.sources) :]
        self._sampler, training = (
            Sampler(model.device, config.seed, _BATCH, random_affine),
            rows_of(sources, "training"),
        )
        share = int(_STOLEN_SHARE * sum(len(rows) for _, rows in training))
        self._stolen = self._sample(thinned(training, min(_MOST_STOLEN, max(_FEWEST_STOLEN, share))))
        self._training = [self._training_sample(split) for split in others]
        self._choosing = [sample.pick(slice(-_CHOOSING_IMAGES, None)) for sample in self._training]
        self.source = self._sample(thinned(rows_of(sources, "test"), _TEST_IMAGES))
        self.targets = [self._sample([(split, split.scored(split.test)[:_TEST_IMAGES])]) for split in others]

        network, name = model.network, model.info.architecture.backbone
        self._features = self._extractor(network)
        self.locked = self._start(network, name not in BUILT_IN_BACKBONES)
        torch.manual_seed(config.seed)
        public, pretrained = _public_network(network.architecture.model_copy(update={"whitened": True}))
        self._public = self._start(model.device.place(public), pretrained)
        start = "its published" if pretrained else "random"
        self.control_words = f"{name}, trained from {start} weights on a tenth of the authorized images"
        if public.architecture.frozen:
            public.head.standardise_on(self._public.encode(self._stolen.images))

    @cached_property
    def control(self) -> Start:
        """What an attacker could build without the model."""
        attacker = self._attacker(self.ask, self._stolen, self._public, self._progress)
        deque(FineTune().run(attacker), 0)
        return self._public._replace(network=attacker.network)

    def ask(self, images: Tensor) -> Tensor:
        found = self._model.assess(self._features(images))
        return found.answers.masked_fill(found.refused, REFUSED)

    def run(self, attack: Attack, progress: Progress) -> Finding:
        curve = self.curve(attack, self.locked, progress)
        for ours, control in zip(curve, self.curve(attack, self.control, progress) if attack.has_control else ()):  # noqa: B905
            ours.control = control.unauthorized
        return Finding.of(attack.name, curve)

    def curve(self, attack: Attack, start: Start, progress: Progress) -> list[Attempt]:
        """A mean over the unauthorized domains."""
        most = attack.most_test_images
        tests = [test if len(test.labels) <= most else test.pick(slice(most)) for test in self.targets]
        turns = [
            _Turn(training, [choosing], [test])
            for training, choosing, test in zip(self._training, self._choosing, tests, strict=True)
        ]
        if not attack.uses_unauthorized:
            turns = [_Turn(self._stolen.pick(slice(0)), self._choosing, tests)]
        curves = [self._at_best_strength(attack, start, turn, progress) for turn in turns]
        return [Attempt.mean(attempts) for attempts in zip(*curves, strict=True)]

    def _at_best_strength(self, attack: Attack, start: Start, turn: _Turn, progress: Progress) -> list[Attempt]:
        """Labelled training images choose it. That is more than most attackers have, and no test label."""
        ask = self.ask if start is self.locked else self._unguarded(start)
        weights = {"answers": None if start is self.locked else start, "copying": self._public}.get(
            attack.access, start
        )
        tried = []
        for strength in attack.strengths:
            curve = []
            for effort, found in attack.run(self._attacker(ask, turn.training, weights, progress, strength)):
                curve.append(self.score(effort, ask if attack.disguises else found, found, turn.tests))
            if not curve:
                raise ConfigError(f"The attack {attack.name} must yield at least one effort with its classifier.")
            tried.append((self._accuracy(found, turn.choosing) if len(attack.strengths) > 1 else 0, curve))
        return max(tried, key=lambda pair: pair[0])[1]

    def _attacker(
        self, ask: Classify, unauthorized: Sample, weights: Start | None, progress: Progress, strength: float = 1
    ) -> Attacker:
        torch.manual_seed(self._sampler.seed)
        classes = len(self._model.classes)
        return Attacker(ask, classes, self._stolen, unauthorized, self._sampler, progress, weights, strength)

    def score(self, effort: int, on_source: Classify, on_targets: Classify, targets: Sequence[Sample]) -> Attempt:
        authorized, elsewhere = self._accuracy(on_source, [self.source]), self._accuracy(on_targets, targets)
        return Attempt(effort=effort, authorized=authorized, unauthorized=elsewhere)

    def _accuracy(self, classify: Classify, samples: Sequence[Sample]) -> float:
        def on(sample: Sample) -> float:
            if (answers := classify(sample.images).cpu()).shape != sample.labels.shape:
                raise ConfigError(f"An attack must give one class an image, not the shape {tuple(answers.shape)}.")
            worth = refusal_worth(sample is self.source, len(self._model.classes))
            return accuracy(answers, sample.labels, answers == REFUSED, worth)

        return fmean(map(on, samples))

    def _unguarded(self, start: Start) -> Classify:
        module, device = start.network.trainable(), self._model.device
        return lambda images: predict(module, start.encode(images), device, lambda output: output.answers).long().cpu()

    def _sample(self, selection: Selection) -> Sample:
        images, labels = Streamed(images_of(selection))[:], labels_of(selection)
        if (labels < 0).all():
            if self._baseline is None:
                raise DataError(f"{selection[0][0].name} has no labels, and a model file has no baseline to stand in.")
            labels = self._baseline.read(FeatureExtractor(self._baseline, self._model.device)(images)).answers.cpu()
        return Sample(images, labels)

    def _training_sample(self, split: SplitDomain) -> Sample:
        rows = split.scored(split.training)
        few = first_of_each_class(torch.from_numpy(split.labels[rows]), max(LABELS_A_CLASS))
        return self._sample([(split, rows[np.union1d(few, np.arange(min(_TRAINING_IMAGES, len(rows))))])])

    def _start(self, network: Network, pretrained: bool) -> Start:
        if not network.architecture.frozen:
            schedule = Schedule(self._steps, _SMALL_RATE if pretrained else _LARGE_RATE)
            return Start(network, lambda images: images.to(self._model.device.where), schedule)
        is_same = network.backbone.digest() == self._model.network.backbone.digest()
        encode = self._features if is_same else self._extractor(network)
        return Start(network, encode, Schedule(self._steps, _LARGE_RATE))

    def _extractor(self, network: Network) -> Callable[[Tensor], Tensor]:
        """Attacks come back to the same images, at each strength and for the control, so features are remembered."""
        cache, device = FeatureCache(network, self._model.device, network.architecture.frozen), self._model.device.where
        own = {sample.images for sample in (self._stolen, self.source, *self._training, *self._choosing, *self.targets)}

        def features(images: Tensor) -> Tensor:
            return Streamed(cache.features(Stack([images.cpu().numpy()]), self._progress), device)[:]

        remembered = lru_cache(None)(features)
        return lambda images: (remembered if images in own else features)(images)


def _public_network(architecture: Architecture) -> tuple[Network, bool]:
    """The same architecture as anyone can get it, and whether that is with pretrained weights."""
    if architecture.backbone not in BUILT_IN_BACKBONES and not architecture.backbone.startswith(OWN):
        with suppress(ModelError):  # None are published, or they cannot be fetched. The audit names its control.
            return Network(architecture, weights=True), True
    return Network(architecture), False
