"""What a run goes on from. A checkpoint holds the run's set-up too, so that it vouches for itself."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from domainlock.errors import DivergedError, ModelError, RunError
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.runs.open_set.records import OpenSetSetup
from domainlock.runs.records import Setup
from domainlock.runs.reporter import Reporter
from domainlock.runs.run import Run, SetupT


def write_checkpoint(file: Path, state: Mapping[str, Tensor], setup: Mapping[str, Any]) -> None:
    if not all(tensor.isfinite().all() for tensor in state.values()):
        raise DivergedError
    write_tensors(file, state, setup=setup)


def earlier_setup(run: Run[Any, SetupT, Any, Any], reporter: Reporter) -> SetupT | None:
    """The set-up that the run's checkpoints were written under. Those that cannot be trusted are deleted."""
    files = run.checkpoint_files
    setup = run.setup if files else None
    for stage, file in enumerate(files):
        try:
            header = read_tensors(file)[1]
        except ModelError:
            start_again(files[stage:], "A checkpoint was damaged", reporter)
            break
        setup = run.setup_type.model_validate(header["setup"]) if "setup" in header else setup
        if setup is None:  # Before format 3, only setup.json says which images it was trained on.
            start_again(files, "The file setup.json was damaged", reporter)
            break
    return setup


def start_again(checkpoints: Sequence[Path], cause: str, reporter: Reporter) -> None:
    for file in checkpoints:
        file.unlink(missing_ok=True)
    reporter.note(f"{cause}, so that part of the training was done again.")


def require_same_data(earlier: Setup | OpenSetSetup | None, fingerprint: str) -> None:
    if earlier and earlier.fingerprint != fingerprint:
        raise RunError(
            "The images have changed since the run began, or the weights that it started from have. "
            "Put them back, or start a new run."
        )
