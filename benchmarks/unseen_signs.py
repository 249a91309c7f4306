"""Does the stated refusal rate hold on physical signs that a run never saw?

File names say which frames show one sign. They serve only to set some signs aside: the run gets numbered files.
"""

import zipfile
from functools import partial
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

import domainlock
from benchmarks.common import finished, folders, mean_percent, print_header, print_row
from domainlock.runs.run import Run

SEEDS, UNSEEN_SHARE = range(20), 0.4


def set_aside(archive: Path, seed: int, folder: Path) -> None:
    with zipfile.ZipFile(archive) as frames:
        names, random = [name for name in frames.namelist() if name.endswith(".jpg")], np.random.default_rng(seed)
        signs = sorted({name.rpartition("_")[0] for name in names})
        unseen = set(random.choice(signs, int(UNSEEN_SHARE * len(signs)), replace=False))
        for number, name in zip(random.permutation(len(names)), names, strict=True):
            side = "unseen" if name.rpartition("_")[0] in unseen else "source"
            file = folder / side / Path(name).parent.name / f"{number}.jpg"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(frames.read(name))


def lock(source: Path, seed: int, by_group: bool, out: Path) -> Run:
    return domainlock.lock(source, seed=seed, split_by_group=by_group, out=out, progress=False)


def trial(archive: Path, seed: int, by_group: bool, out: Path) -> tuple[float, float, float]:
    """The stated rate, the share refused of the run's own test images, and that of the unseen signs' frames."""
    if not (folder := out / f"{archive.stem}-{seed}").exists():
        set_aside(archive, seed, folder)
    run = finished(folder / f"run-{by_group}", partial(lock, folder / "source", seed, by_group))
    refused = fmean(found.decision == "unauthorized" for found in domainlock.check(run, folder / "unseen"))
    return run.result.refusal_rate, 1 - run.result.domains[0].accepted, refused


def main() -> None:
    data, out = folders(__doc__)
    print_header("Source", "Split", "Stated rate", "Test images refused", "Unseen signs refused")
    for by_group in (True, False):
        for archive in sorted((data / "signs").glob("*.zip")):
            seeds = SEEDS if by_group else SEEDS[:5]
            stated, tested, unseen = zip(*(trial(archive, seed, by_group, out) for seed in seeds), strict=True)
            error = 100 * stdev(unseen) / len(unseen) ** 0.5
            figures = [mean_percent(stated), mean_percent(tested), f"{mean_percent(unseen)} ± {error:.1f}"]
            print_row([archive.stem, "by group" if by_group else "by image", *figures])


if __name__ == "__main__":
    main()
