"""Progress in a terminal or a notebook."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int, str], None]]:
    """Takes an activity, done, total and a detail. A log that cannot hold a bar gets a line for each activity."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[detail]}"))
    live, announced = console.is_terminal or console.is_jupyter, ""
    with Progress(*columns, console=console, transient=True, disable=not live) as bar:
        task = bar.add_task("", total=None, detail="")

        def show(activity: str, done: int, total: int, detail: str) -> None:
            nonlocal announced
            if not live and activity != announced:
                console.print(announced := activity)
            bar.update(task, description=activity, completed=done, total=total or 1, detail=detail)

        yield show


@contextmanager
def terminal_progress() -> Iterator[Callable[[str], Callable[[int, int], None]]]:
    """For work in this process: announce an activity, and get a function that takes (done, total)."""
    with progress_bar() as show:
        yield lambda activity: lambda done, total: show(activity, done, total, f"{done / max(1, total):.0%}")
