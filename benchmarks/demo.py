"""Time and memory of the built-in demo through the command, from empty caches. Run on an idle machine."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.common import print_header, print_row, timed_command
from domainlock.runs.kinds import LockRun
from domainlock.runs.lock.config import DEMO, DEMO_METHOD


def measure(home: Path) -> tuple[float, float, float]:
    """Seconds to the first live point and to the end, and the peak gigabytes of command and worker."""
    run = LockRun(home / "run")
    options = [f"--{role}={domain}" for role, domains in DEMO.items() for domain in domains]
    cost = timed_command(home, "lock", *options, "--method", DEMO_METHOD, "--out", run.path, until=lambda: run.points)
    return cost.first, cost.seconds, cost.gigabytes


def main() -> None:
    trials = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as home:
            trials.append(measure(Path(home)))
    print_header("First live point, s", "Whole run, s", "Peak memory, GB")
    print_row([f"{statistics.median(values):.1f}" for values in zip(*trials, strict=True)])


if __name__ == "__main__":
    main()
