"""Progress in a terminal or a notebook."""

import html
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

Progress = Callable[[int, int], None]  # Takes how much is done, and the total.
Begin = Callable[[str], Progress]  # Announces an activity.
Show = Callable[..., None]  # Takes an activity, done, total and, optionally, a detail.

# The hub's progress bars ask every notebook for a widget library, though they work without it.
warnings.filterwarnings("ignore", "IProgress not found")


def silent(done: int, total: int) -> None:
    pass


@contextmanager
def progress_bar() -> Iterator[Show]:
    """A log that cannot hold a bar gets a line for each activity."""
    from rich.console import Console  # The app has no use for rich.
    from rich.progress import BarColumn, TextColumn
    from rich.progress import Progress as Bar

    console, announced = Console(stderr=True, markup=False, highlight=False, emoji=False), ""
    if console.is_jupyter:
        yield from _notebook_bar()
        return
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[detail]}"))
    with Bar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None, detail="")

        def show(activity: str, done: int, total: int, detail: str = "") -> None:
            nonlocal announced
            if not console.is_terminal and activity != announced:
                console.print(announced := activity)
            bar.update(task, description=activity, completed=done, total=total or 1, detail=detail)

        yield show


@contextmanager
def shown_progress() -> Iterator[Begin]:
    """For work in this process."""
    with progress_bar() as show:
        yield lambda activity: partial(show, activity)


def _notebook_bar() -> Iterator[Show]:
    """Plain HTML, which needs no widget library."""
    from IPython.display import HTML, display

    handle, shown = display(HTML(""), display_id=True), ""

    def show(activity: str, done: int, total: int, detail: str = "") -> None:
        nonlocal shown
        bar = f'<progress max="100" value="{100 * done // max(1, total)}"></progress>'
        if (line := f"{bar} {html.escape(activity)} {detail}") != shown:
            handle.update(HTML(shown := line))

    try:
        yield show
    finally:
        handle.update(HTML(""))
