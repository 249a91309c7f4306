"""Prints the table of speed. Run it on an idle machine. It uses a GPU if there is one."""

import argparse
import os
import platform
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.common import print_header, print_row
from benchmarks.speed import pages, photographs, runs, scale, steps
from benchmarks.speed.line import Line


def main() -> None:
    # Not at the top: the timed processes import this file, and must set themselves up before torch loads.
    import torch

    from domainlock.models.device import Device

    parts: dict[str, Callable[[], Iterator[Line]]] = {
        "steps": steps.lines,
        "runs": runs.lines,
        "pages": pages.lines,
        "scale": scale.lines,
        "photographs": lambda: photographs.lines(arguments.data.resolve()),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="holds office31/ and pacs/; without it, no photographs")
    parser.add_argument("--only", choices=parts, action="append")
    arguments: argparse.Namespace = parser.parse_args()
    print(f"{Device.choose()}; {platform.system()} on {platform.machine()}; torch {torch.__version__}")
    print_header("Work", "Plain", "Ours", "Ratio", "Our peak memory, GB")
    for name in arguments.only or parts:
        if name == "photographs" and arguments.data is None:
            continue
        with tempfile.TemporaryDirectory() as home:
            os.environ["DOMAINLOCK_HOME"] = home
            for line in parts[name]():
                print_row(line.cells())


if __name__ == "__main__":
    main()
