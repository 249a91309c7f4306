"""Time and memory of the built-in demo through the command, from empty caches. Run on an idle machine."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.common import print_header, print_row
from domainlock.runs.kinds import LockRun
from domainlock.runs.lock.config import DEMO, DEMO_METHOD


def measure(home: Path) -> tuple[float, float, float]:
    """Seconds to the first live point and to the end, and the peak gigabytes of command and worker."""
    run = LockRun(home / "run")
    options = [f"--{role}={domain}" for role, domains in DEMO.items() for domain in domains]
    began, first, peak = time.monotonic(), 0.0, 0
    command = psutil.Popen(
        [sys.executable, "-m", "domainlock", "lock", *options, "--method", DEMO_METHOD, "--out", run.path],
        env=os.environ | {"DOMAINLOCK_HOME": str(home)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while command.poll() is None:
        if not first and run.points:
            first = time.monotonic() - began
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(process.memory_info().rss for process in (command, *command.children())))
        time.sleep(0.1)
    _ = run.result  # Raises if the run failed.
    return first, time.monotonic() - began, peak / 1e9


def main() -> None:
    trials = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as home:
            trials.append(measure(Path(home)))
    print_header("First live point, s", "Whole run, s", "Peak memory, GB")
    print_row([f"{statistics.median(values):.1f}" for values in zip(*trials, strict=True)])


if __name__ == "__main__":
    main()
