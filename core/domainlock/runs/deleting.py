"""Deleting runs and uploads, with an eye on the runs that depend on them."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from domainlock.data import uploads
from domainlock.errors import RunError
from domainlock.runs.catalogue import find_run, is_recorded, list_runs, unlist
from domainlock.runs.job import Job
from domainlock.runs.open_set_runs import ClientRun
from domainlock.runs.run import Run
from domainlock.runs.stored import OWN_FILES, OWN_FOLDERS, Stored
from domainlock.storage import runs_folder


def delete_runs(runs: Sequence[Stored]) -> None:
    """All of them or, if one cannot go, none. An unfinished client is handed its vendor's model first."""
    for run in map(find_run, runs):
        if is_recorded(run):
            raise RunError("The recorded run is part of the app, and cannot be deleted.")
        if run.is_busy:
            raise RunError(f"Run {run.id} is still going. Stop it first.")
    folders = {run.path for run in runs}
    for client in (run for run in list_runs(ClientRun) if run.path not in folders):
        if folders & {(vendor := Path(client.config.vendor)), vendor.parent} and not client.finished:
            try:
                client.keep_vendor()
            except RunError:
                raise RunError(
                    f"Run {client.id} waits for the model of a vendor that has not finished. "
                    "Delete both, or resume the vendor."
                ) from None
    for done, run in enumerate(runs):
        try:
            _delete(run)
        except OSError as error:
            others = f" {done:,} of the others had been deleted by then." * bool(done)
            raise RunError(f"Run {run.id} cannot be deleted: {error.strerror}.{others}") from None


def runs_on_upload(archive: Path) -> list[Run]:
    """They need it to be resumed, audited or repeated, but not to decide."""
    return [run for run in list_runs(Run) if any(Path(place).is_relative_to(archive) for place in run.locations)]


def delete_upload(archive: Path) -> None:
    users = runs_on_upload(archive)
    if busy := [run for run in users if run.is_busy]:
        raise RunError(f"Run {busy[0].id} is using these images. Stop it first.")
    uploads.delete_upload(archive, keep_name=bool(users))


def _delete(run: Stored) -> None:
    """Of a folder that the user chose, only the run's own files go."""
    with Job(run.path).claim(patience=10):  # A worker that has just finished may still be tidying up.
        pass
    if run.path.parent == runs_folder().resolve():
        shutil.rmtree(run.path)
    else:
        for folder in (*(run.path / name for name in OWN_FOLDERS), run.path):
            for file in (file for pattern in OWN_FILES for file in folder.glob(pattern)):
                file.unlink()
            with suppress(OSError):  # The user keeps something else there.
                folder.rmdir()
    unlist(run)
