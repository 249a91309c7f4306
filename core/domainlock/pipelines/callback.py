"""How a pipeline tells its caller what it does, and how it goes on where an earlier try ended."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from domainlock.data.splits import Split
from domainlock.progress import Progress, silent


class Callback:
    """By default it does nothing, and has nothing to go on from. Any of its methods may raise, to end the pipeline."""

    earlier_setup: Any = None
    earlier_points: tuple[Any, ...] = ()

    def begin(self, activity: str) -> Progress:
        """The function returned is told how far the activity has come."""
        return silent

    def point(self, point: Any) -> None:
        """A live measurement, or an audit's finding."""

    def keep(self, item: Any) -> None:
        """The set-up, or a by-product such as the baseline. Each has a `file_name`, and can `save(path)`."""

    def splits(self) -> dict[str, Split]:
        """Those of an earlier try. The pipeline adds its own."""
        return {}

    @contextmanager
    def checkpoints(self, first_step: int, trainer: Any) -> Iterator[Callable[[], None]]:
        """Around a stage of training, whose trainer it may restore and save. Its value is called after each step."""
        yield lambda: None

    def start_again(self, cause: str | None) -> None:
        """What the earlier try left is of no use."""
