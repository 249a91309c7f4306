"""A training step: ours beside the plain loop's, with the same network, batch and loss.

Each loop has a process of its own, and they take turns. A run also trains its baseline, which is left out here.
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from statistics import median
from typing import NamedTuple

from benchmarks.speed.line import TRIALS, Line
from domainlock.runs.tuning import tune_process

_SECONDS_A_TIMING, _SHORT_TRIALS = 0.5, range(9)  # Short turns, so that a slow spell of the machine hits both loops.
_BYTES_PER_RUSAGE_UNIT = 1 if sys.platform == "darwin" else 1024


class Case(NamedTuple):
    method: str
    backbone: str
    side: int
    batch: int


RESNET = Case("dso", "resnet50", 224, 32)
_SMALL = (("compact-cnn", 32, 64), ("vgg11", 32, 32))
_CASES = [*(Case(method, *network) for network in _SMALL for method in ("dso", "tdso", "ntl")), RESNET]


def lines() -> Iterator[Line]:
    for case in _CASES:
        (plain, _), (ours, gigabytes) = timed(case, [False, True])
        work = f"A step of `{case.method}`: {case.backbone}, {case.side} px, {case.batch} + {case.batch} images"
        yield Line(work, 1000 * ours, 1000 * plain, gigabytes, "ms")


def timed(case: Case, loops: list[bool]) -> list[tuple[float, float]]:
    """The median seconds a step, and the peak gigabytes, of each loop: ours if True."""
    context = multiprocessing.get_context("spawn")
    trials = TRIALS if case == RESNET else _SHORT_TRIALS
    pools = [ProcessPoolExecutor(1, context) for _ in loops]
    rounds = [
        [pool.submit(_time, case, ours).result() for pool, ours in zip(pools, loops, strict=True)] for _ in trials
    ]
    for pool in pools:
        pool.shutdown()
    return [(median(seconds for seconds, _ in turns), turns[-1][1]) for turns in zip(*rounds, strict=True)]


def _time(case: Case, ours: bool) -> tuple[float, float]:
    step, finish = _loop(case, ours)
    began, count = time.perf_counter(), 0
    while time.perf_counter() - began < _SECONDS_A_TIMING:
        step()
        count += 1
    finish()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _BYTES_PER_RUSAGE_UNIT
    return (time.perf_counter() - began) / count, peak / 1e9


@cache
def _loop(case: Case, ours: bool) -> tuple[Callable[[], object], Callable[[], object]]:
    """A step, warmed up, and a way to wait for a GPU."""
    if ours:
        tune_process()
    import torch

    from benchmarks.speed.plain import training_step
    from domainlock.data.domain import load_domain
    from domainlock.locking import METHODS
    from domainlock.models.architecture import Architecture
    from domainlock.models.device import Device
    from domainlock.models.network import Network
    from domainlock.progress import silent
    from domainlock.training.augment import random_affine
    from domainlock.training.batches import Pool, Sampler
    from domainlock.training.optimiser import Schedule
    from domainlock.training.side_by_side import SideBySide, TrainingData

    device = Device.choose()
    network = Network(Architecture(backbone=case.backbone, image_size=case.side, frozen=False, classes=10))
    domains = [
        (torch.from_numpy(domain.images[:]), torch.tensor([int(str(label)) for label in domain.labels]))
        for domain in (load_domain(name, name, case.side) for name in ("scanned-digits", "printed-digits"))
    ]
    if ours:
        as_printed = {"warm_up": 0, "ramp": 0} if case.method == "tdso" else {}
        method = METHODS[case.method](**METHODS[case.method].paper_settings | as_printed)
        first, second = (Pool(images.to(device.where), labels.to(device.where)) for images, labels in domains)
        data = TrainingData(first, second, first.inputs, 10, 0, device, lambda _: silent, lambda rows, _: rows)
        sampler = Sampler(device, 0, case.batch, random_affine)
        trainer = SideBySide(device.place(network).trainable(), Schedule(10**6, 1e-4), sampler, data, method)
        trainer.finished_baseline = {}
        step: Callable[[], object] = trainer.advance
    else:
        step = training_step(case.method, network.backbone, network.head, domains, case.batch)
    began = time.perf_counter()
    while time.perf_counter() - began < _SECONDS_A_TIMING:
        step()
    return step, lambda: torch.zeros(1, device=device.where).item()
