"""Locking and checking photographs, as whole processes from empty caches. Each is timed once: they take minutes."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import timed_command, timed_process
from benchmarks.speed import steps
from benchmarks.speed.line import Line
from domainlock.data.files import list_files
from domainlock.runs.lock_run import LockRun
from domainlock.storage import runs_folder

_EPOCHS, _CHECKED = 10, 2000


def lines(data: Path) -> Iterator[Line]:
    home, office = runs_folder().parent, data / "office31"
    ((plain_step, _),) = steps.timed(steps.RESNET, [False])
    for source, target in (("amazon", "webcam"), ("dslr", "webcam")):
        shutil.rmtree(home / "cache", ignore_errors=True)
        run, domains = (
            LockRun(home / source),
            (f"--source={office / source}.zip", f"--unauthorized={office / target}.zip"),
        )
        cost = timed_command(home, "lock", *domains, "--out", run.path)
        assert run.setup is not None
        projected = _EPOCHS * run.setup.domains[0].training / steps.RESNET.batch * plain_step
        yield Line.of(f"`seal` on {source} against {target}; plain is ten epochs of DSO, projected", [cost], projected)

    folder = _unpacked(
        [data / "pacs" / f"{name}.zip" for name in ("photo", "art_painting", "cartoon")], home / "checked"
    )
    plain = timed_process(home, "-m", "benchmarks.speed.plain", folder).seconds
    yield Line.of(f"`check` on {_CHECKED:,} photographs", [timed_command(home, "check", run.path, folder)], plain)
    program = "import sys, domainlock; domainlock.load(sys.argv[1]).check(sys.argv[2])"
    yield Line.of("The same from Python", [timed_process(home, "-c", program, run.path, folder)], plain)
    yield Line.of("`check` on one photograph", [timed_command(home, "check", run.path, folder / "all" / "0.jpg")])


def _unpacked(archives: list[Path], folder: Path) -> Path:
    (folder / "all").mkdir(parents=True)
    files = [entry for archive in archives for entry in list_files(archive) if entry.name.endswith(".jpg")]
    for number, file in enumerate(files[:_CHECKED]):
        (folder / "all" / f"{number}.jpg").write_bytes(file.read())
    return folder
