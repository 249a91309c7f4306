"""What to lock and how: one object that the form, the command, Python and a TOML file all build."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from domainlock.data.naming import BUILT_IN, display_names, locate
from domainlock.errors import ConfigError
from domainlock.locking import METHODS
from domainlock.models.architecture import SMALL_CNN
from domainlock.training.method import Method

DOMAIN_KEYS = ("source", "unauthorized", "evaluate_on")
DEMO = {"source": ["mnist-5k"], "unauthorized": ["scanned-digits", "printed-digits", "photo-digits"]}


class LockConfig(BaseModel):
    """A setting left as None is chosen to suit the data: see `plan.py`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    source: tuple[str, ...] = Field(min_length=1)
    unauthorized: tuple[str, ...] = ()
    evaluate_on: tuple[str, ...] = ()
    method: Method
    preset: Literal["default", "paper"] = "default"
    refusal_rate: float = Field(0.02, gt=0, le=0.5)
    backbone: str | None = None
    pretrained: bool | None = Field(
        None, title="Pretrained", description="Start from the backbone's published weights."
    )
    frozen: bool | None = Field(
        None, title="Frozen backbone", description="Train only a head, on features that are computed once."
    )
    image_size: int | None = Field(None, ge=16, le=1024, title="Image size", description="In pixels a side.")
    steps: int | None = Field(None, ge=1, le=10_000_000, title="Steps", description="Training steps.")
    batch_size: int | None = Field(None, ge=2, le=65536, title="Batch size", description="Images in a batch.")
    learning_rate: float | None = Field(None, gt=0, title="Learning rate", description="AdamW's peak rate.")
    weight_decay: float | None = Field(None, ge=0, title="Weight decay", description="AdamW's weight decay.")
    augment: bool = Field(
        True,
        title="Augment",
        description="Zoom, turn and shift images a little, unless the backbone is frozen.",
    )
    mixed_precision: bool = Field(
        True, title="Mixed precision", description="Use 16-bit arithmetic where the hardware has it."
    )
    seed: int = Field(
        0, ge=0, lt=2**32, title="Seed", description="Sets the split, the weights and the batches."
    )
    device: str = "auto"

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """From one flat mapping, in which `method` is a name and its own settings stand beside the rest."""
        given = {key: value for key, value in settings.items() if value is not None}
        name = given.pop("method", "tdso" if given.get("unauthorized") else "dso")
        if not isinstance(name, str) or name not in METHODS:
            raise ConfigError(f"There is no method '{name}'. Choose from: {', '.join(METHODS)}.")
        method = METHODS[name]
        known = [*cls.model_fields, *method.model_fields]
        if unknown := [key for key in given if key not in known]:
            raise ConfigError(f"There is no setting '{unknown[0]}' for {name}. It has: {', '.join(known)}.")
        if not given.get("source"):
            raise ConfigError(f"Give an authorized domain as the source, such as {next(iter(BUILT_IN))}.")
        own = {key: given.pop(key) for key in method.model_fields if key in given}
        if given.get("preset") == "paper":
            own = method.paper_settings | own
        try:
            return cls(method=method(**own), **given)
        except ValidationError as error:
            problems = (f"{item['loc'][0]}: {item['msg']}, not {item['input']!r}." for item in error.errors())
            raise ConfigError(" ".join(problems)) from None

    def settings(self) -> dict[str, Any]:
        """The inverse of `from_settings`."""
        general = self.model_dump(mode="json", exclude={"method"}, exclude_none=True)
        return general | {"method": self.method.name} | self.method.model_dump(mode="json")

    def located(self) -> Self:
        """With every domain found, and its path made absolute."""
        found = {key: tuple(dict.fromkeys(map(locate, getattr(self, key)))) for key in DOMAIN_KEYS}
        located = self.model_copy(update=found)
        everything = located.locations
        if twice := [location for location in everything if everything.count(location) > 1]:
            raise ConfigError(f"{twice[0]} is given in two roles. A domain can have only one.")
        return located

    @property
    def locations(self) -> list[str]:
        return [*self.source, *self.unauthorized, *self.evaluate_on]

    @property
    def names(self) -> dict[str, str]:
        """What each location is called on screen."""
        return dict(zip(self.locations, display_names(self.locations), strict=True))

    @property
    def title(self) -> str:
        names = list(self.names.values())
        inside, outside = names[: len(self.source)], names[len(self.source) :]
        return " + ".join(inside) + (f" against {', '.join(outside)}" if outside else "")

    @property
    def seen(self) -> tuple[str, ...]:
        """The unauthorized domains that the method trains on."""
        return self.unauthorized if self.method.trains_on_unauthorized else ()

    @field_validator(*DOMAIN_KEYS, mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        values = value if isinstance(value, list | tuple) else [value]
        return [_as_location(item) if isinstance(item, os.PathLike) else item for item in values]

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.method.trains_on_unauthorized and not self.unauthorized:
            raise ConfigError(f"{self.method.name} needs an unauthorized domain. Its images need no labels.")
        if self.backbone == SMALL_CNN and (self.pretrained or self.frozen):
            raise ConfigError(f"{SMALL_CNN} has no pretrained weights, so it cannot be pretrained or frozen.")
        if self.frozen and self.pretrained is False:
            raise ConfigError("A frozen backbone must be pretrained.")
        return self


def read_settings(path: Path) -> dict[str, Any]:
    """The settings in a TOML file. Its paths count from the file's own folder."""
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise ConfigError(f"{path} is not TOML in UTF-8: {error}.") from None

    def beside_file(domain: Any) -> Any:
        is_path = isinstance(domain, str) and domain and domain not in BUILT_IN
        return path.parent / Path(domain).expanduser() if is_path else domain

    for key in settings.keys() & DOMAIN_KEYS:
        value = settings[key]
        settings[key] = [beside_file(item) for item in (value if isinstance(value, list) else [value])]
    return settings


def _as_location(path: os.PathLike[str]) -> str:
    """Absolute, so that a folder which shares a built-in domain's name stays a folder."""
    return str(Path(path).expanduser().absolute())
