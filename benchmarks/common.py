"""What the benchmarks share: resumable runs and Markdown tables."""

import argparse
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import domainlock
from domainlock.runs.kinds import open_run
from domainlock.runs.launch import wait
from domainlock.runs.run import Run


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
    run = open_run(folder)
    return run if wait(run).state == "finished" else domainlock.resume(run, progress=False)


def mean_percent(shares: Iterable[float]) -> str:
    return f"{100 * statistics.fmean(shares):.1f}"


def percent(shares: Iterable[float]) -> str:
    """The mean, with the lowest and the highest."""
    values = [100 * share for share in shares]
    return f"{statistics.fmean(values):z.1f} ({min(values):z.1f} to {max(values):z.1f})"


def print_header(*headings: str) -> None:
    print()
    print_row(headings)
    print_row(["---"] * len(headings))


def print_row(cells: Sequence[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
