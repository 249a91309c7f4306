"""What the benchmarks share: resumable runs and Markdown tables."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

import domainlock
from domainlock.runs.run import Run
from domainlock.runs.stored import open_stored


def folders(description: str | None) -> tuple[Path, Path]:
    """The data and output folders from the command line."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds digits/mnist.zip, office31/webcam.zip and so on")
    parser.add_argument("out", type=Path, help="keeps the runs, so that the benchmark can be resumed")
    arguments = parser.parse_args()
    return arguments.data.resolve(), arguments.out.resolve()


def finished(folder: Path, start: Callable[[Path], Run]) -> Run:
    """The run in `folder`: started, resumed or merely read, as needed."""
    if not folder.exists():
        return start(folder)
    run = open_stored(folder)
    return run if run.wait().state == "finished" else domainlock.resume(run, progress=False)


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # The peak resident memory of the process and its children together.
    first: float  # Seconds until `until` first held.


def timed_process(home: Path, *arguments: object, until: Callable[[], object] = lambda: True) -> Cost:
    """Python, with these arguments."""
    began, first, peak = time.monotonic(), 0.0, 0
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"DOMAINLOCK_HOME": str(home)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while True:
        with suppress(psutil.TimeoutExpired):
            process.wait(0.02 if time.monotonic() - began < 2 else 0.2)
            break
        if not first and until():
            first = time.monotonic() - began
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children())))
    if process.returncode:
        raise RuntimeError(f"This failed: python {' '.join(map(str, arguments))}")
    return Cost(time.monotonic() - began, peak / 1e9, first)


def timed_command(home: Path, *arguments: object, until: Callable[[], object] = lambda: True) -> Cost:
    return timed_process(home, "-m", "domainlock", *arguments, until=until)


def mean_percent(shares: Iterable[float]) -> str:
    return f"{100 * statistics.fmean(shares):.1f}"


def print_header(*headings: str) -> None:
    print()
    print_row(headings)
    print_row(["---"] * len(headings))


def print_row(cells: Sequence[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
