"""What every kind of run is told: one object that the form, the command, Python and a TOML file all build."""

import hashlib
import json
import os
import tomllib
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from domainlock.data.naming import BUILT_IN, display_names, is_name, locate
from domainlock.errors import ConfigError
from domainlock.models.architecture import OWN_BACKBONES
from domainlock.training.method import Named


def _as_location(value: Any) -> Any:
    """A path becomes absolute, so that a folder which shares a built-in domain's name stays a folder."""
    if getattr(value, "is_gone", False):
        raise ConfigError(f"Run {value.id} was moved or deleted. Give its new folder.")
    return str(Path(value).expanduser().absolute()) if isinstance(value, os.PathLike) else value


def _one_or_many(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _class_names(value: Any) -> Any:
    names = value.split(",") if isinstance(value, str) else _one_or_many(value)
    return [str(name).strip() for name in names if str(name).strip()]


def _renamings(value: Any) -> Any:
    """`old=new`, several of them with commas between, or a list of such. A JSON object can hold any names."""
    if isinstance(value, str) and value.startswith('{"'):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, Mapping):
        return {str(old): str(new) for old, new in value.items()}
    pairs = [str(pair).partition("=") for pair in (value.split(",") if isinstance(value, str) else _one_or_many(value))]
    if not all(old.strip() and new.strip() for old, _, new in pairs):
        raise ConfigError(f"rename takes OLD=NEW, not {value!r}.")
    return {old.strip(): new.strip() for old, _, new in pairs}


Location = Annotated[str, BeforeValidator(_as_location)]
Locations = Annotated[tuple[Location, ...], BeforeValidator(_one_or_many)]
ClassNames = Annotated[tuple[str, ...], BeforeValidator(_class_names)]
Renamings = Annotated[dict[str, str], BeforeValidator(_renamings)]

_DOMAIN_KEYS = ("source", "unauthorized", "evaluate_on", "target", "weights")


class RunConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: ClassVar[str]
    methods: ClassVar[Mapping[str, type[Named]]]

    method: Named
    refusal_rate: float = Field(0.02, gt=0, le=0.5)
    mixed_precision: bool = Field(
        True, title="Mixed precision", description="Use 16-bit arithmetic where the hardware has it."
    )
    split_by_group: bool = Field(
        True,
        title="Split by group",
        description="Keep near-duplicates, such as the frames of one video, on one side of the split. Turn it off only "
        "if the model will see no scenes but these.",
    )
    seed: int = Field(0, ge=0, lt=2**32, title="Seed", description="Sets the split, the weights and the batches.")
    device: str = "auto"

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """From one flat mapping, in which `method` is a name and its own settings stand beside the rest."""
        given = {key: value for key, value in settings.items() if value is not None}
        given = cls._defaults_for(given) | given
        name = given.pop("method", next(iter(cls.methods)))
        if not isinstance(name, str) or name not in cls.methods:
            raise ConfigError(f"There is no method '{name}'. Choose from: {', '.join(cls.methods)}.")
        method = cls.methods[name]
        known = [*cls.model_fields, *method.model_fields]
        if unknown := [key for key in given if key not in known]:
            raise ConfigError(f"There is no setting '{unknown[0]}' for {name}. It has: {', '.join(known)}.")
        own = {key: given.pop(key) for key in method.model_fields if key in given}
        try:
            return cls(method=method(**own), **given)
        except ValidationError as error:
            raise ConfigError(" ".join(map(problem_with, error.errors()))) from None

    def settings(self) -> dict[str, Any]:
        """The inverse of `from_settings`."""
        general = self.model_dump(mode="json", exclude={"method"}, exclude_none=True)
        return general | {"method": self.method.name} | self.method.model_dump(mode="json")

    @abstractmethod
    def located(self) -> Self:
        """With every domain found, and its path made absolute."""

    @property
    @abstractmethod
    def locations(self) -> list[str]: ...

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    def names(self) -> dict[str, str]:
        """What each location is called on screen."""
        return dict(zip(self.locations, display_names(self.locations), strict=True))

    @classmethod
    def _defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Defaults that depend on other settings."""
        return {}


class SourceConfig(RunConfig):
    """For runs that train on labelled images. A setting left as None is chosen to suit them: see `plan.py`."""

    source: Locations = ()
    backbone: str | None = None
    weights: Location | None = None  # The user's own for the backbone, as safetensors.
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
    augment: bool = Field(True, title="Augment", description="Vary the images a little while the backbone learns.")
    balance_classes: bool = Field(True, title="Balance classes", description="Draw images of rare classes more often.")

    @model_validator(mode="after")
    def _network_is_possible(self) -> Self:
        if not self.source:
            raise ConfigError(f"Give an authorized domain as the source, such as {next(iter(BUILT_IN))}.")
        if self.backbone in OWN_BACKBONES and (self.pretrained or self.frozen):
            raise ConfigError(f"{self.backbone} has no pretrained weights, so it cannot be pretrained or frozen.")
        if self.frozen and self.pretrained is False:
            raise ConfigError("A frozen backbone must be pretrained.")
        if self.weights is not None and (self.backbone in (None, *OWN_BACKBONES) or self.pretrained is False):
            raise ConfigError("Your own weights need a backbone that names their timm architecture, and pretrained on.")
        return self

    @property
    def weights_stamp(self) -> str:
        """Changes when the user's own weights do."""
        if self.weights is None:
            return ""
        with Path(self.weights).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _located_weights(self) -> str | None:
        if self.weights is None:
            return None
        if not (path := Path(self.weights).expanduser().resolve()).is_file():
            raise ConfigError(f"There is no file of weights {self.weights}.")
        return str(path)


def locate_all(domains: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(locate, domains)))


def settings_from(file: Path | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """A TOML file's settings, and those given, which win unless they are None."""
    return ({} if file is None else read_settings(file)) | {
        key: value for key, value in given.items() if value is not None
    }


def read_settings(path: Path) -> dict[str, Any]:
    settings = read_toml(path)
    return settings | {key: beside(path, settings[key]) for key in settings.keys() & _DOMAIN_KEYS}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise ConfigError(f"{path} is not TOML in UTF-8: {error}.") from None


def beside(file: Path, domain: Any) -> Any:
    """A path in a file counts from the file's own folder."""
    if isinstance(domain, list):
        return [beside(file, item) for item in domain]
    is_path = isinstance(domain, str) and domain and not is_name(domain, file.parent)
    return file.parent / Path(domain).expanduser() if is_path else domain


def problem_with(error: Any) -> str:
    if error["type"] == "missing":
        return f"Give a {error['loc'][0]}."
    return f"{error['loc'][0]}: {error['msg']}, not {error['input']!r}."
