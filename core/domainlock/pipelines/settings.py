"""Reading settings as people give them: in Python, on the command line, or in a TOML file."""

import json
import os
import tomllib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from domainlock.data.in_memory import is_in_memory, stored
from domainlock.data.naming import is_name, locate
from domainlock.errors import ConfigError


def as_location(value: Any) -> Any:
    """A path becomes absolute, so that a folder which shares a built-in domain's name stays a folder."""
    if getattr(value, "is_gone", False):
        raise ConfigError(f"Run {value.id} was moved or deleted. Give its new folder.")
    value = stored(value) if is_in_memory(value) else value
    if not isinstance(value, str | os.PathLike):
        raise ValueError("give a name or a path or, for a domain, a torch Dataset or a pair of images and labels")
    return str(Path(value).expanduser().absolute()) if isinstance(value, os.PathLike) else value


def one_or_many(value: Any) -> Any:
    return value if isinstance(value, list | tuple) and not is_in_memory(value) else [value]


def _class_names(value: Any) -> Any:
    names = value.split(",") if isinstance(value, str) else value if isinstance(value, Iterable) else [value]
    return [str(name).strip() for name in names if str(name).strip()]


def _renamings(value: Any) -> Any:
    """`old=new`, several of them with commas between, or a list of such. A JSON object can hold any names."""
    if isinstance(value, str) and value.startswith('{"'):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, Mapping):
        return {str(old): str(new) for old, new in value.items()}
    pairs = [str(pair).partition("=") for pair in (value.split(",") if isinstance(value, str) else one_or_many(value))]
    if not all(old.strip() and new.strip() for old, _, new in pairs):
        raise ConfigError(f"rename takes OLD=NEW, not {value!r}.")
    return {old.strip(): new.strip() for old, _, new in pairs}


Location = Annotated[str, BeforeValidator(as_location)]
Locations = Annotated[tuple[Location, ...], BeforeValidator(one_or_many)]
ClassNames = Annotated[tuple[str, ...], BeforeValidator(_class_names)]
Renamings = Annotated[dict[str, str], BeforeValidator(_renamings)]
DOMAIN_KEYS = ("source", "unauthorized", "evaluate_on", "target", "weights")


def locate_all(domains: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(locate, domains)))


def settings_from(file: str | os.PathLike[str] | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """A TOML file's settings, and those given, which win unless they are None."""
    written = {} if file is None else read_toml(Path(file).expanduser(), DOMAIN_KEYS)
    return written | {key: value for key, value in given.items() if value is not None}


def read_toml(path: Path, domain_keys: Collection[str]) -> dict[str, Any]:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise ConfigError(f"{path} is not TOML in UTF-8: {error}.") from None
    return {key: beside(path, value) if key in domain_keys else value for key, value in settings.items()}


def beside(file: Path, domain: Any) -> Any:
    """A path in a file counts from the file's own folder."""
    if isinstance(domain, list):
        return [beside(file, item) for item in domain]
    is_path = isinstance(domain, str) and domain and not is_name(domain, file.parent)
    return file.parent / Path(domain).expanduser() if is_path else domain
