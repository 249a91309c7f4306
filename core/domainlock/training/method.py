"""What the trainer asks of a method. docs/extending.md shows how to write one.

The built-in methods import torch only inside functions, if at all. The form and the command read their settings,
and would otherwise wait over a second for it.
"""

import json
from contextlib import suppress
from types import NoneType
from typing import Annotated, Any, ClassVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from domainlock.training.losses import Losses

WarmUp = Annotated[float, Field(ge=0, lt=1, title="Warm-up", description="Share of the steps without the lock.")]


class Named(BaseModel):
    """Its fields are its settings, and its docstring's first line describes it on screen."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]
    title: ClassVar[str]  # By default, its name.

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        if "name" in vars(cls) and "title" not in vars(cls):
            cls.title = cls.name

    @classmethod
    def summary(cls) -> str:
        return (cls.__doc__ or "").strip().partition("\n")[0]

    @field_validator("*", mode="before")
    @classmethod
    def _from_json(cls, value: Any, info: ValidationInfo) -> Any:
        """The command and the forms give a list, a table or None as text."""
        kind = cls.model_fields[info.field_name or ""].annotation
        is_json = isinstance(value, str) and value.startswith(("[", "{")) and kind not in (str, str | None)
        with suppress(ValueError):  # The field then says what it takes.
            return json.loads(value) if is_json or (value == "null" and NoneType in get_args(kind)) else value
        return value


class Algorithm(Named):
    """Anything that trains: a locking method, an adaptation method, or an attack that retrains."""

    def prepare(self, data: Any) -> dict[str, Any]:
        """Whatever it owns, by name, which each step finds in `step.state`. torch's generator is seeded for the call.

        Checkpoints keep the tensors, modules and optimisers among it. All else is made again on resuming.
        """
        return {}

    def losses(self, step: Any) -> Losses:
        raise NotImplementedError(f"{self.name} must define losses or update")

    def update(self, step: Any) -> Losses:
        """One step of training. Define it for a second optimiser or an inner loop."""
        return step.minimise(self.losses(step))


class Method(Algorithm):
    """A way to lock. `prepare` gets a TrainingData, and `losses` and `update` a LockStep."""

    trains_on_unauthorized: ClassVar[bool] = False
    reads_unauthorized_labels: ClassVar[bool] = False
    trains_backbone: ClassVar[bool] = False  # It has no meaning on a frozen one.
    makes_images: ClassVar[bool] = False  # For the estimate of a run's time.
    paper_settings: ClassVar[dict[str, object]] = {}  # What the "paper" preset changes.

    def shared_steps(self, steps: int) -> int:
        """For how many steps at the start the network trains as its baseline does."""
        return 0
