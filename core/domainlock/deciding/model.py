"""A locked network with its guard: what decides about images, and what a model file holds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor, nn

from domainlock.data.decoding import Pixels
from domainlock.data.entry import read_in_parallel
from domainlock.data.honest_changes import Tolerance
from domainlock.data.refusal_rate import rate_warning, supported_rate
from domainlock.deciding.conformal import p_values
from domainlock.deciding.decision import Decision, Decisions
from domainlock.deciding.guard import Guard
from domainlock.deciding.inputs import Input, Item, gather
from domainlock.deciding.joint_guard import JointGuard
from domainlock.deciding.reasons import UNUSUAL, Reasons
from domainlock.errors import ModelError, UnreadableImageError
from domainlock.models.architecture import Architecture
from domainlock.models.device import Device
from domainlock.models.inference import FeatureExtractor
from domainlock.models.network import Network
from domainlock.models.tensor_file import prefixed, read_tensors, under, write_tensors

AnyGuard = Guard | JointGuard

_IMAGES_AT_ONCE = 256


class SourceSplit(BaseModel, frozen=True):
    """Enough to find a model's held-out images again, given its authorized domains."""

    seed: int
    by_group: bool
    fingerprints: list[str]


class ModelInfo(BaseModel, frozen=True):
    architecture: Architecture
    classes: list[str]
    kind: str  # Of the run that made it.
    method: str
    authorized: list[str]
    seen: list[str]  # The unauthorized domains that the method trained on.
    wanted_refusal_rate: float
    mixed_precision: bool
    too_few_scenes: bool = False
    split: SourceSplit | None = None
    tolerance: Tolerance | None = None  # Only locks from format 4 on have one.


class Assessment(NamedTuple):
    """One value per image."""

    answers: Tensor  # The network's class, refused or not.
    p_values: Tensor
    refused: Tensor
    probabilities: Tensor  # Of the known classes.
    scores: Tensor  # The guard's.


class Checked(NamedTuple):
    """Decisions, with the pixels and features of the images among them that were readable."""

    decisions: list[Decision]
    pixels: list[Pixels]
    features: Tensor


class LockedModel:
    """A network with its guard. Any number of threads may check images with one at once."""

    def __init__(self, info: ModelInfo, network: Network, guard: AnyGuard, calibration: Tensor, device: Device):
        self.info, self.guard, self.calibration, self.device = info, guard, calibration, device
        self.network = device.place(network).eval()
        self.reasons: Reasons | None = None  # A model of format 1 to 3 has none.
        self.card: str | None = None  # An exported file has one.
        self.verdict: tuple[str, str] | None = None  # A lock's with its guard, and the reason.

    @property
    def classes(self) -> list[str]:
        return self.info.classes

    @property
    def image_size(self) -> int:
        return self.info.architecture.image_size

    @property
    def classifier(self) -> nn.Module:
        """From float images (n, 3, size, size) between 0 and 1 to class logits, with no guard before it."""
        return self.network

    @property
    def refusal_rate(self) -> float:
        """The rate in force: the one that was asked for, unless too few images calibrated the guard."""
        return supported_rate(self.info.wanted_refusal_rate, len(self.calibration))

    @property
    def rate_warning(self) -> str | None:
        return rate_warning(self.info.wanted_refusal_rate, len(self.calibration), self.info.too_few_scenes)

    @property
    def verdict_warning(self) -> str | None:
        """For whoever is about to rely on a lock that was not shown to hold."""
        verdict, reason = self.verdict or ("not known", "The file was not exported from its run, and does not say.")
        is_sound = verdict == "locked" or self.info.kind != "lock"
        return None if is_sound else f"This model's verdict with its guard: {verdict}. {reason}"

    @property
    def preprocessing(self) -> str:
        side = self.image_size
        return (
            "Take the first frame, turn it upright by its EXIF orientation, put it on white where it is transparent, "
            f"and convert it to 8-bit sRGB. Resize the whole image to {side}×{side} with Pillow's bilinear filter and "
            "reducing_gap=3. The network normalises the pixels itself."
        )

    def class_name(self, answer: int) -> str:
        return self.info.classes[answer] if answer < len(self.info.classes) else "unknown"

    def answers_in_words(self, network: Network, features: Tensor) -> list[str]:
        """What a network says with no guard before it."""
        return [self.class_name(answer) for answer in network.read(features).answers.tolist()]

    def decision_for(self, answer: int, refused: bool) -> Literal["authorized", "unauthorized", "unknown"]:
        """Another domain comes first."""
        return "unauthorized" if refused else "authorized" if answer < len(self.info.classes) else "unknown"

    def check(self, images: Item | Iterable[Item]) -> Decisions:
        """A decision for each image: paths of images, folders or zips; bytes; Pillow images; arrays; or tensors."""
        return Decisions(decision for checked in self.check_in_parts(gather(images)) for decision in checked.decisions)

    def check_in_parts(self, inputs: Sequence[Input]) -> Iterator[Checked]:
        for start in range(0, len(inputs), _IMAGES_AT_ONCE):
            part = inputs[start : start + _IMAGES_AT_ONCE]
            results = list(read_in_parallel([partial(item.pixels, self.image_size) for item in part]))
            pixels = [result for result in results if not isinstance(result, UnreadableImageError)]
            features = self.features(pixels)
            found = self.assess(features)
            reasons = self._reasons_for(pixels, features.cpu(), found.refused)
            findings = zip(*(values.tolist() for values in found[:4]), reasons, strict=True)
            decisions = [
                Decision(item.name, "unreadable", None, None, str(result))
                if isinstance(result, UnreadableImageError)
                else self._decide(item.name, *next(findings))
                for item, result in zip(part, results, strict=True)
            ]
            yield Checked(decisions, pixels, features)

    def assess(self, features: Tensor) -> Assessment:
        embedding, logits = (values.cpu() for values in self.network.read(features))
        scores = self.guard.score(features.cpu(), embedding)
        p, probabilities = p_values(scores, self.calibration), logits[:, : len(self.classes)].softmax(1)
        return Assessment(logits.argmax(1), p, p <= self.refusal_rate, probabilities, scores)

    def heat_map(self, pixels: Pixels) -> Tensor | None:
        """From 0 to 1, how unlike the authorized images each part is. None if the model cannot tell. -> (size, size)"""
        if self.reasons is None:
            return None
        return self.reasons.patches.heat(self._extractor.patches(torch.tensor(pixels)[None]), self.image_size)[0]

    def save(self, path: str | Path) -> None:
        tensors = prefixed("network", self.network.state_dict()) | prefixed("guard", self.guard.tensors())
        tensors |= prefixed("reasons", self.reasons.tensors() if self.reasons else {})
        header = {"model": self.info.model_dump(), "preprocessing": self.preprocessing, "card": self.card}
        write_tensors(Path(path), tensors | {"calibration": self.calibration}, verdict=self.verdict, **header)

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> Self:
        tensors, header = read_tensors(path := Path(path))
        try:
            info = ModelInfo.model_validate(header["model"])
            with torch.random.fork_rng(devices=[]):  # The caller's random numbers go on as they would have.
                network = Network(info.architecture)
            # Before format 4, a sealed network had a refusal layer. It is a part of the guard.
            tensors = {key.replace("network.head.refusal.", "guard.refusal."): tensors[key] for key in tensors}
            network.load_state_dict(under("network", tensors))
            kind = JointGuard if "guard.refusal_scale" in tensors else Guard
            guard, calibration = kind.from_tensors(under("guard", tensors)), tensors["calibration"]
            reasons = Reasons.from_tensors(stored) if (stored := under("reasons", tensors)) else None
        except KeyError, ValueError, TypeError, RuntimeError:
            raise ModelError(f"{path.name} does not hold a whole DomainLock model.") from None
        if not network.is_finite():
            raise ModelError(f"{path.name} holds weights that are NaN or infinite: its training diverged.")
        model = cls(info, network, guard, calibration, Device.choose(device, info.mixed_precision))
        model.reasons, model.card = reasons, header.get("card")
        model.verdict = tuple(header["verdict"]) if header.get("verdict") else _verdict_on(model.card or "")
        return model

    def features(self, pixels: list[Pixels]) -> Tensor:
        if not pixels:
            return torch.zeros(0, sum(self.network.backbone.widths), device=self.device.where)
        return self._extractor(torch.from_numpy(np.stack(pixels)))

    @cached_property
    def _extractor(self) -> FeatureExtractor:
        return FeatureExtractor(self.network, self.device)

    def _decide(self, name: str, answer: int, p_value: float, refused: bool, shares: list[float], why: str) -> Decision:
        decision = self.decision_for(answer, refused)
        evidence = f"p = {p_value:.3g}, {'at or below' if refused else 'above'} {self.refusal_rate:.3g}"
        if refused:
            return Decision(name, decision, None, p_value, f"{why} ({evidence}).")
        reason = f"It looks like the authorized images ({evidence})"
        if decision == "unknown":
            return Decision(name, decision, None, p_value, f"{reason}, but like none of the known classes.")
        probabilities = dict(zip(self.classes, shares, strict=True))
        return Decision(name, decision, self.classes[answer], p_value, f"{reason}.", probabilities)

    def _reasons_for(self, pixels: list[Pixels], features: Tensor, refused: Tensor) -> list[str]:
        """One for each image. Only those of the refused ones are worked out."""
        rows, given = refused.nonzero()[:, 0].tolist(), {}
        if self.reasons and rows:
            images = torch.from_numpy(np.stack([pixels[row] for row in rows]))
            given = dict(zip(rows, self.reasons.give(images, features[rows], self.info.seen), strict=True))
        return [given.get(row, UNUSUAL) for row in range(len(pixels))]


def _verdict_on(card: str) -> tuple[str, str] | None:
    """In format 2, only the card holds it."""
    found = re.search(r"Verdict with the guard: ([a-z ]+)\. (.*?) - A refusal", " ".join(card.split()))
    return (found[1], found[2]) if found else None
