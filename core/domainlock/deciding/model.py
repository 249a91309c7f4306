"""A locked network with its guard: what decides about images, and what a model file holds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor

from domainlock.data.decoding import Pixels
from domainlock.data.entry import read_in_parallel
from domainlock.data.refusal_rate import rate_warning, supported_rate
from domainlock.deciding.conformal import calibration_scores, p_values
from domainlock.deciding.decision import Decision
from domainlock.deciding.guard import Guard
from domainlock.deciding.inputs import Input, Item, gather
from domainlock.deciding.joint_guard import JointGuard
from domainlock.errors import ModelError, UnreadableImageError
from domainlock.models.architecture import Architecture
from domainlock.models.network import Network
from domainlock.models.tensor_file import prefixed, read_tensors, under, write_tensors
from domainlock.training.device import Device
from domainlock.training.inference import Describer

AnyGuard = Guard | JointGuard

_IMAGES_AT_ONCE = 256


class SourceSplit(BaseModel):
    """Enough to find a model's held-out images again, given its authorized domains."""

    model_config = ConfigDict(frozen=True)

    seed: int
    by_group: bool
    fingerprints: list[str]


class ModelInfo(BaseModel):
    model_config = ConfigDict(frozen=True)

    architecture: Architecture
    classes: list[str]
    kind: Literal["lock", "inherit", "adapt"]
    method: str
    authorized: list[str]
    seen: list[str]  # The unauthorized domains that the method trained on.
    wanted_refusal_rate: float
    mixed_precision: bool
    too_few_scenes: bool = False
    split: SourceSplit | None = None


class Assessment(NamedTuple):
    """One value per image."""

    answers: Tensor  # The network's class, whoever refuses.
    p_values: Tensor
    refused: Tensor
    strongest_signs: Tensor
    scores: Tensor  # The guard's.


class Checked(NamedTuple):
    """Decisions, with the pixels and descriptions of the images among them that were readable."""

    decisions: list[Decision]
    pixels: list[Pixels]
    descriptions: Tensor


class LockedModel:
    def __init__(self, info: ModelInfo, network: Network, guard: AnyGuard, calibration: Tensor, device: Device):
        self.info, self.guard, self.calibration, self.device = info, guard, calibration, device
        self.network = device.place(network).eval()
        self.card: str | None = None  # An exported file has one.
        self.verdict: tuple[str, str] | None = None  # A lock's with its guard, and the reason.

    @classmethod
    def calibrated(
        cls, info: ModelInfo, network: Network, guard: Guard, held_out: Tensor, groups: Tensor, device: Device
    ) -> Self:
        """`held_out` describes authorized images that the guard, and the layers that it reads, never saw."""
        return cls(info, network, guard, calibration_scores(guard.signs(held_out.cpu()).amax(1), groups), device)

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
        if self.verdict is None or self.verdict[0] == "locked":
            return None
        return "This model's verdict with its guard: {}. {}".format(*self.verdict)

    @property
    def preprocessing(self) -> str:
        side = self.info.architecture.image_size
        return (
            "Take the first frame, turn it upright by its EXIF orientation, put it on white where it is transparent, "
            f"and convert it to 8-bit sRGB. Resize the whole image to {side}×{side} with Pillow's bilinear filter and "
            "reducing_gap=3. The network normalises the pixels itself."
        )

    def class_name(self, answer: int) -> str:
        return self.info.classes[answer] if answer < len(self.info.classes) else "unknown"

    def answers_in_words(self, network: Network, descriptions: Tensor) -> list[str]:
        """What a network says with no guard before it."""
        said = zip(network.answers(descriptions).tolist(), network.refusals(descriptions).tolist(), strict=True)
        return ["(refuses)" if refusal > 0 else self.class_name(answer) for answer, refusal in said]

    def decision_for(self, answer: int, refused: bool) -> Literal["authorized", "unauthorized", "unknown"]:
        """Another domain comes first."""
        return "unauthorized" if refused else "authorized" if answer < len(self.info.classes) else "unknown"

    def check(self, images: Item | Iterable[Item]) -> list[Decision]:
        """A decision for each image: paths of images, folders or zips; bytes; Pillow images; or arrays."""
        return [decision for checked in self.check_in_parts(gather(images)) for decision in checked.decisions]

    def check_in_parts(self, inputs: Sequence[Input]) -> Iterator[Checked]:
        size = self.info.architecture.image_size
        for start in range(0, len(inputs), _IMAGES_AT_ONCE):
            part = inputs[start : start + _IMAGES_AT_ONCE]
            results = list(read_in_parallel([partial(item.pixels, size) for item in part]))
            pixels = [result for result in results if not isinstance(result, UnreadableImageError)]
            descriptions = self.describe(pixels)
            findings = zip(*(values.tolist() for values in self.assess(descriptions)[:4]), strict=True)
            decisions = [
                Decision(item.name, "unreadable", None, None, str(result))
                if isinstance(result, UnreadableImageError)
                else self._decide(item.name, *next(findings))
                for item, result in zip(part, results, strict=True)
            ]
            yield Checked(decisions, pixels, descriptions)

    def assess(self, descriptions: Tensor) -> Assessment:
        scores, strongest = self.guard.score(descriptions.cpu(), self.network.refusals(descriptions).cpu())
        p = p_values(scores, self.calibration)
        return Assessment(self.network.answers(descriptions).cpu(), p, p <= self.refusal_rate, strongest, scores)

    def save(self, path: Path) -> None:
        tensors = prefixed("network", self.network.state_dict()) | prefixed("guard", self.guard.tensors())
        header = {"model": self.info.model_dump(), "preprocessing": self.preprocessing, "card": self.card}
        write_tensors(path, tensors | {"calibration": self.calibration}, verdict=self.verdict, **header)

    @classmethod
    def load(cls, path: Path, device: str = "auto") -> Self:
        tensors, header = read_tensors(path)
        try:
            info = ModelInfo.model_validate(header["model"])
            network = Network(info.architecture)
            network.load_state_dict(under("network", tensors))
            kind = JointGuard if info.architecture.refuses else Guard
            guard, calibration = kind.from_tensors(under("guard", tensors)), tensors["calibration"]
        except (KeyError, ValueError, TypeError, RuntimeError):
            raise ModelError(f"{path.name} does not hold a whole DomainLock model.") from None
        if not network.is_finite():
            raise ModelError(f"{path.name} holds weights that are NaN or infinite: its training diverged.")
        model = cls(info, network, guard, calibration, Device.choose(device, info.mixed_precision))
        model.card = header.get("card")
        model.verdict = tuple(header["verdict"]) if header.get("verdict") else _verdict_on(model.card or "")
        return model

    def describe(self, pixels: list[Pixels]) -> Tensor:
        if not pixels:
            return torch.zeros(0, sum(self.network.backbone.widths), device=self.device.where)
        return self._describer(torch.from_numpy(np.stack(pixels)))

    @cached_property
    def _describer(self) -> Describer:
        return Describer(self.network, self.device)

    def _decide(self, name: str, answer: int, p_value: float, refused: bool, sign: int) -> Decision:
        decision = self.decision_for(answer, refused)
        evidence = f"p = {p_value:.3g}, {'at or below' if refused else 'above'} {self.refusal_rate:.3g}"
        if refused:
            return Decision(name, decision, None, p_value, f"{self._explain(sign)} ({evidence}).")
        reason = f"It looks like the authorized images ({evidence})"
        if decision == "unknown":
            return Decision(name, decision, None, p_value, f"{reason}, but like none of the known classes.")
        return Decision(name, decision, self.info.classes[answer], p_value, f"{reason}.")

    def _explain(self, sign: int) -> str:
        blocks, styles = len(self.guard.widths), len(self.network.backbone.widths) - 1
        if sign == blocks + len(self.info.seen):
            return "It has a look that the network learned to refuse"
        if sign >= blocks:
            return f"It resembles the unauthorized domain {self.info.seen[sign - blocks]}"
        if sign == styles:
            return "It shows nothing close to an authorized class"
        what = "colours and fine texture" if sign == 0 else "larger shapes" if sign == styles - 1 else "patterns"
        return f"Its {what} are unlike those of the authorized images"


def _verdict_on(card: str) -> tuple[str, str] | None:
    """In format 2, only the card holds it."""
    found = re.search(r"Verdict with the guard: ([a-z ]+)\. (.*?) - A refusal", " ".join(card.split()))
    return (found[1], found[2]) if found else None
