"""How well each method locks, and how often the guard refuses authorized images."""

from functools import partial
from pathlib import Path
from typing import Any

import domainlock
from benchmarks.common import finished, folders, percent, print_header, print_row
from domainlock.runs.lock.config import DEMO
from domainlock.runs.run import Run

# Settings, and the number of seeds.
VARIANTS: dict[str, tuple[dict[str, Any], int]] = {
    "tdso": ({"method": "tdso"}, 5),
    "tdso as printed": ({"method": "tdso", "pseudo_labels": "current", "strength": 1}, 3),
    "dso": ({"method": "dso"}, 3),
}


def lock(settings: dict[str, Any], out: Path) -> Run:
    return domainlock.lock(out=out, progress=False, **settings)


def main() -> None:
    data, out = folders(__doc__)
    tasks: dict[str, dict[str, Any]] = {
        "Demo": DEMO,
        "MNIST against USPS": {"source": data / "digits/mnist.zip", "unauthorized": data / "digits/usps.zip"},
        "Webcam against DSLR": {
            "source": data / "office31/webcam.zip",
            "unauthorized": data / "office31/dslr.zip",
        },
    }
    print_header(
        "Task", "Method", "Seeds", "Authorized", "Drop on authorized", "Baseline, unauthorized", "Left",
        "Left with guard", "Authorized refused",
    )  # fmt: skip
    for task, domains in tasks.items():
        for variant, (settings, seeds) in VARIANTS.items():
            results = [
                finished(out / f"{task} {variant} {seed}", partial(lock, domains | settings | {"seed": seed})).result
                for seed in range(seeds)
            ]
            figures = [
                (
                    result.network.authorized_accuracy,
                    result.network.drop_on_authorized,
                    (result.network.accuracy_left or 0) + (result.network.drop_on_unauthorized or 0),
                    result.network.accuracy_left,
                    result.with_guard.accuracy_left,
                    1 - result.domains[0].accepted,
                )
                for result in results
            ]
            print_row([task, variant, seeds, *map(percent, zip(*figures, strict=True))])


if __name__ == "__main__":
    main()
