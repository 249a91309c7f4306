"""Watching a run from a terminal or a notebook."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from domainlock.runs.launch import wait
from domainlock.runs.records import Status
from domainlock.runs.run import Run


def follow(run: Run, show: bool = True) -> Status:
    """Wait for the run to end. A log that cannot hold a bar gets a line for each activity."""
    if not show:
        return wait(run)
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[detail]}"),
    )
    live = console.is_terminal or console.is_jupyter
    with Progress(*columns, console=console, transient=True, disable=not live) as bar:
        task = bar.add_task("", total=None, detail="")
        announced = ""

        def watch(status: Status) -> None:
            nonlocal announced
            if not live and status.activity != announced:
                console.print(announced := status.activity)
            bar.update(
                task,
                description=status.activity,
                completed=status.done,
                total=status.total or 1,
                detail=status.detail(),
            )

        return wait(run, watch)
