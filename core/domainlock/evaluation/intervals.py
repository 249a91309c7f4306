"""How far a share measured on some images may lie from the true one, with 95% confidence."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable

Interval = tuple[float, float]

_Z = 1.959964


def independent_images(groups: Iterable[Hashable]) -> float:
    """Kish's effective sample size, if the images of a group tell no more than one of them."""
    sizes = Counter(groups).values()
    return sum(sizes) ** 2 / max(1, sum(size**2 for size in sizes))


def wilson(share: float, count: float) -> Interval:
    spread = _Z**2 / count
    centre, half = share + spread / 2, math.sqrt(max(0.0, spread * share * (1 - share)) + spread**2 / 4)
    return max(0.0, (centre - half) / (1 + spread)), min(1.0, (centre + half) / (1 + spread))


def accuracy_interval(right: float, wrong: float, worth: float, count: float) -> Interval:
    """For `right` + `worth` × the share refused. A refusal's worth is exact, so only answers add doubt."""
    (fewest_right, most_right), (fewest_wrong, most_wrong) = wilson(right, count), wilson(wrong, count)
    return (
        worth + (1 - worth) * fewest_right - worth * most_wrong,
        worth + (1 - worth) * most_right - worth * fewest_wrong,
    )


def in_words(interval: Interval) -> str:
    return f"{100 * interval[0]:z.1f} to {interval[1]:z.1%}"
