"""What regrouping could not tell, in plain words. None of it needs labels."""

from collections.abc import Sequence

import torch

from domainlock.errors import listed
from domainlock.inheriting.regrouping import Regrouping

_MOST_MIXED = 0.13
_POOR_MATCH = 0.5
_MOST_SPARED = 0.03
_FEWEST_PER_CLASS = 15


def doubts_about(parts: Sequence[Regrouping], classes: Sequence[str]) -> list[str]:
    doubts, spared = [], torch.cat([part.is_spared for part in parts])
    if (mixed := float(torch.cat([part.is_mixed.flatten() for part in parts]).float().mean())) > _MOST_MIXED:
        doubts.append(
            f"The images do not fall into clear groups: {mixed:.0%} of their nearest neighbours got another answer "
            "than they did. Many answers may be wrong, for known and unknown images alike."
        )
    matches = torch.stack([part.matches for part in parts]).mean(0).tolist()
    if poor := [name for name, match in zip(classes, matches, strict=True) if match < _POOR_MATCH]:
        doubts.append(
            f"No group of images is a good match for {listed(poor)}. The target may have no such images, and those "
            "that got such an answer may be of an unknown class."
        )
    if (share := float(spared.float().mean())) > _MOST_SPARED:
        doubts.append(
            f"{share:.0%} of the images are unlike every known class but form no group of their own, so each got the "
            "nearest class. If the target surely holds unknown classes, set mingling to 1."
        )
    if len(spared) < _FEWEST_PER_CLASS * len(classes):
        doubts.append(
            f"{len(spared):,} images are few for {len(classes):,} known classes. An unknown class with only a handful "
            "of images is easily missed."
        )
    return doubts
