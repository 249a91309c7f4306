"""What every pipeline is told: one object that the form, the command, Python and a TOML file all build."""

import hashlib
import reprlib
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from types import NoneType
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from domainlock.data.naming import BUILT_IN, display_names
from domainlock.errors import ConfigError
from domainlock.models.architecture import BUILT_IN_BACKBONES, OWN, own_module
from domainlock.pipelines.plugins import Code, code_of, load_plugins
from domainlock.pipelines.settings import Location, Locations
from domainlock.training.method import Named

_ARGUMENTS = ("config", "out", "wait", "progress", "plugins")  # Those of `domainlock.lock` that are no settings.


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: ClassVar[str]

    mixed_precision: bool = Field(True, description="Use 16-bit arithmetic where the hardware has it.")
    seed: int = Field(0, ge=0, lt=2**32, description="Sets the split, the weights and the batches.")
    device: str = "auto"

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], plugins: Mapping[str, Any] | None = None) -> Self:
        """From one flat mapping. Given what a run noted of its `plugins`, it needs none of their code."""
        return validated(cls, {key: value for key, value in settings.items() if value is not None}, cls.kind)

    def settings(self) -> dict[str, Any]:
        """The inverse of `from_settings`."""
        return self.model_dump(mode="json", exclude={"method"}, exclude_none=True)

    def parts(self) -> dict[str, Any]:
        """The classes and modules that it uses, by name."""
        return {}

    def plugins(self) -> dict[str, Code]:
        """The code of those that are not built in."""
        return {name: code for name, part in self.parts().items() if (code := code_of(part))}

    def plugin_notes(self) -> dict[str, dict[str, Any]]:
        """Enough for a run to be read when they are gone."""
        facts, parts = ("title", "trains_on_unauthorized"), self.parts()
        return {
            name: {"digest": code.digest}
            | {key: getattr(parts[name], key) for key in facts if hasattr(parts[name], key)}
            for name, code in self.plugins().items()
        }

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
        return display_names(self.locations)


class TrainingConfig(Config):
    """Among its settings, `method` is a name, a class or an instance, and the method's own stand beside the rest."""

    methods: ClassVar[Mapping[str, type[Named]]]
    paper_settings: ClassVar[Mapping[str, object]]  # What the "paper" preset changes, beside the method's own.

    method: Named
    preset: Literal["default", "paper"] = "default"
    refusal_rate: float = Field(0.02, gt=0, le=0.5)
    split_by_group: bool = Field(
        True,
        description="Keep near-duplicates, such as the frames of one video, on one side of the split. Turn it off only "
        "if the model will see no scenes but these.",
    )

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], plugins: Mapping[str, Any] | None = None) -> Self:
        given = {key: value for key, value in settings.items() if value is not None}
        chosen = given.pop("method", cls._usual_method(given))
        name = chosen if isinstance(chosen, str) else load_plugins(chosen)[0]
        if plugins and name in plugins:
            method = _stand_in(cls, name, **plugins[name])
            own = {key: settings[key] for key in settings.keys() - cls.model_fields.keys()}
        else:
            method = chosen_by_name(cls.methods, name, "method")
            if taken := method.model_fields.keys() & {*cls.model_fields, *_ARGUMENTS}:
                raise ConfigError(f"{name} cannot have a setting '{min(taken)}': a run has that. Give it another name.")
            given = cls._defaults_for(given, method) | (dict(chosen) if isinstance(chosen, Named) else {}) | given
            # None stands for "not given", except where a method's own setting can be None.
            nullable = [key for key, field in method.model_fields.items() if NoneType in get_args(field.annotation)]
            given |= {key: None for key in nullable if key in settings and key not in given}
            own = {key: given[key] for key in method.model_fields if key in given}
        rest = {key: value for key, value in given.items() if key not in own}
        if not isinstance(rest.get("backbone", ""), str):
            rest["backbone"] = load_plugins(rest["backbone"])[0]
        return validated(cls, rest | {"method": validated(method, own, name)}, name, method.model_fields)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"method": self.method.name} | self.method.model_dump(mode="json")

    def parts(self) -> dict[str, Any]:
        return {self.method.name: chosen_by_name(self.methods, self.method.name, "method")}

    @property
    def follows_paper(self) -> bool:
        return self.preset == "paper"

    @classmethod
    def _usual_method(cls, given: Mapping[str, Any]) -> str:
        return next(iter(cls.methods))

    @classmethod
    def _defaults_for(cls, given: Mapping[str, Any], method: Any) -> dict[str, Any]:
        """Defaults that depend on other settings."""
        return {**cls.paper_settings, **method.paper_settings} if given.get("preset") == "paper" else {}


class Recipe(NamedTuple):
    steps: int
    epochs: int  # Large data gets more steps, to be seen about this often.
    batch_size: int
    learning_rate: float
    weight_decay: float
    label_smoothing: float = 0.0


class SourceConfig(TrainingConfig):
    """For runs that train on labelled images. A setting left as None is chosen to suit them: see `plan.py`."""

    small_backbone: ClassVar[str]
    paper_settings = {"balance_classes": False}

    source: Locations = ()
    backbone: str | None = None
    weights: Location | None = None  # The user's own for the backbone, as safetensors.
    pretrained: bool | None = Field(None, description="Start from the backbone's published weights.")
    frozen: bool | None = Field(None, title="Frozen backbone", description="Train only a head, on cached features.")
    image_size: int | None = Field(None, ge=16, le=1024, description="In pixels a side.")
    steps: int | None = Field(None, ge=1, le=10_000_000, description="Training steps.")
    batch_size: int | None = Field(None, ge=2, le=65536, description="Images in a batch.")
    learning_rate: float | None = Field(None, gt=0, description="AdamW's peak rate.")
    weight_decay: float | None = Field(None, ge=0, description="AdamW's weight decay.")
    augment: bool = Field(True, description="Vary the images a little while the backbone learns.")
    balance_classes: bool = Field(True, description="Draw images of rare classes more often.")

    @model_validator(mode="after")
    def _network_is_possible(self) -> Self:
        if not self.source:
            raise ConfigError(f"Give an authorized domain as the source, such as {next(iter(BUILT_IN))}.")
        if self.backbone in BUILT_IN_BACKBONES and (self.pretrained or self.frozen):
            raise ConfigError(f"{self.backbone} has no pretrained weights, so it cannot be pretrained or frozen.")
        if self.frozen and self.pretrained is False:
            raise ConfigError("A frozen backbone must be pretrained.")
        is_timms = self.backbone not in (None, *BUILT_IN_BACKBONES) and not str(self.backbone).startswith(OWN)
        if self.weights is not None and (not is_timms or self.pretrained is False):
            raise ConfigError("Your own weights need a backbone that names their timm architecture, and pretrained on.")
        return self

    def parts(self) -> dict[str, Any]:
        name = self.backbone or ""
        return super().parts() | ({name: own_module(name)} if name.startswith(OWN) else {})

    @abstractmethod
    def recipe(self, frozen: bool) -> Recipe:
        """For a frozen backbone, or else for a built-in one."""

    @property
    def trains_backbone(self) -> bool:
        return getattr(self.method, "trains_backbone", False)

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


def chosen_by_name(table: Mapping[str, Any], name: str, what: str) -> Any:
    if name not in table:
        load_plugins()
    if name not in table:
        raise ConfigError(f"There is no {what} '{name}'. Choose from: {', '.join(table)}; or give its plug-in.")
    return table[name]


def validated(kind: Any, settings: Mapping[str, Any], owner: str, others: Iterable[str] = ()) -> Any:
    known = [*(key for key, field in kind.model_fields.items() if not field.exclude), *others]
    if kind.model_config["extra"] != "allow" and (unknown := [key for key in settings if key not in kind.model_fields]):
        raise ConfigError(f"There is no setting '{unknown[0]}' for {owner}. It has: {', '.join(known) or 'none'}.")
    try:
        return kind(**settings)
    except ValidationError as error:
        raise ConfigError(" ".join(map(_problem_with, error.errors()))) from None


@cache
def _stand_in(config: Any, name: str, digest: str, **facts: Any) -> Any:
    """For a stored run's plug-in. It takes any settings, and cannot train."""
    base = config.model_fields["method"].annotation
    return type(name, (base,), {"name": name, "model_config": ConfigDict(extra="allow"), **facts})


def _problem_with(error: Any) -> str:
    if not error["loc"]:
        return f"{error['msg']}."
    if error["type"] == "missing":
        return f"Give a {error['loc'][0]}."
    return f"{error['loc'][0]}: {error['msg'].removeprefix('Value error, ')}, not {reprlib.repr(error['input'])}."
