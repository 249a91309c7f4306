"""What can truthfully be said of an image that the guard refuses. None of it plays a part in the decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from domainlock.deciding.appearance import UsualRange, appearance, layout
from domainlock.deciding.guard import Guard, set_aside
from domainlock.deciding.heat_map import UsualPatches
from domainlock.deciding.joint_guard import evened
from domainlock.models.streaming import Inputs
from domainlock.models.tensor_file import prefixed, under

UNUSUAL = "It is unlike the authorized images"
_FEWEST_TO_NAME = 40  # Images of a domain. Fewer do not show how near to it its own images are.
_OWN_SHARE = 0.8


@dataclass(frozen=True)
class SeenDomain:
    """An unauthorized domain that the method trained on."""

    style: Guard
    limit: Tensor  # Four in five of its own images score no higher.
    layout: Tensor  # The mean of theirs.
    least_fit: Tensor  # Four in five fit that layout no worse.
    usual: UsualRange

    @classmethod
    def fit(cls, features: Tensor, images: Inputs, widths: list[int]) -> Self:
        """Without the last block of the features, which a lock may have emptied."""
        rows, aside, layouts = evened(features, widths[:-1]), set_aside(len(features)), layout(images)
        style = Guard.fit(rows[~aside], torch.zeros(int((~aside).sum()), dtype=torch.long), widths[:-1])
        limit, mean = style.detector_scores(rows[aside]).amax(1).quantile(_OWN_SHARE), layouts[~aside].mean(0)
        least_fit = _fit(layouts[aside], mean).quantile(1 - _OWN_SHARE)
        return cls(style, limit, mean, least_fit, UsualRange.of(appearance(images)))

    def holds(self, features: Tensor, appearances: Tensor, layouts: Tensor) -> Tensor:
        """Whether each image is as near to it as its own images are."""
        is_near = self.style.detector_scores(evened(features, self.style.widths)).amax(1) <= self.limit
        is_near &= _fit(layouts, self.layout) >= self.least_fit
        return is_near & (self.usual.excess(appearances).amax((1, 2)) <= 0)


@dataclass(frozen=True)
class Reasons:
    usual: UsualRange  # Of the authorized images.
    patches: UsualPatches
    seen: dict[int, SeenDomain]  # By place in the model's list.

    @classmethod
    def fit(
        cls, usual: UsualRange, patches: UsualPatches, seen: Sequence[tuple[Tensor, Inputs]], widths: list[int]
    ) -> Self:
        """`seen` has the features and the images of each seen domain."""
        enough = {place: pair for place, pair in enumerate(seen) if len(pair[0]) >= _FEWEST_TO_NAME}
        return cls(usual, patches, {place: SeenDomain.fit(*pair, widths) for place, pair in enough.items()})

    def give(self, images: Tensor, features: Tensor, names: Sequence[str]) -> list[str]:
        """A domain is named only if no other would do as well."""
        appearances, layouts = appearance(images), layout(images)
        holding = {names[n]: seen.holds(features, appearances, layouts).tolist() for n, seen in self.seen.items()}
        reasons = []
        for row, oddity in enumerate(self.usual.oddities(appearances)):
            if len(named := [name for name, holds in holding.items() if holds[row]]) == 1:
                reasons.append(f"It resembles the unauthorized domain {named[0]}")
            else:
                reasons.append(f"It {oddity} than nearly all authorized images" if oddity else UNUSUAL)
        return reasons

    def tensors(self) -> dict[str, Tensor]:
        tensors = vars(self.usual) | prefixed("patches", self.patches.tensors())
        for place, seen in self.seen.items():
            own = {"limit": seen.limit, "layout": seen.layout, "least_fit": seen.least_fit} | vars(seen.usual)
            own |= prefixed("style", seen.style.tensors())
            tensors |= prefixed(f"seen.{place}", own)
        return tensors

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> Self:
        seen = {}
        for place in sorted({int(key.partition(".")[0]) for key in under("seen", tensors)}):
            own = under(f"seen.{place}", tensors)
            style, usual = Guard.from_tensors(under("style", own)), UsualRange(own["low"], own["high"])
            seen[place] = SeenDomain(style, own["limit"], own["layout"], own["least_fit"], usual)
        patches = UsualPatches.from_tensors(under("patches", tensors))
        return cls(UsualRange(tensors["low"], tensors["high"]), patches, seen)


def _fit(layouts: Tensor, mean: Tensor) -> Tensor:
    """How much of each image's detail lies where the mean layout has more than its share."""
    return layouts @ (mean - mean.mean())
