"""A run's settings, in forms that start it again."""

import json
import shlex
from typing import Any

import tomli_w

from domainlock.errors import RunError
from domainlock.runs.kinds import ImportedRun
from domainlock.runs.run import Run

_ARGUMENTS = ("vendor", "model")
_OPTIONS = (
    "source",
    "unauthorized",
    "evaluate_on",
    "target",
    "known",
    "unknown",
    "method",
    "backbone",
    "weights",
    "seed",
)


def as_toml(run: Run) -> str:
    return tomli_w.dumps(_settings(run))


def as_command(run: Run) -> str:
    """For a POSIX shell."""
    settings = _settings(run)
    words = ["domainlock", run.kind, *(settings.pop(key) for key in _ARGUMENTS if key in settings)]
    for key, value in settings.items():
        if key in _OPTIONS and value != []:
            words += [f"--{key.replace('_', '-')}={item}" for item in (value if isinstance(value, list) else [value])]
        else:
            text = value if isinstance(value, str) else "" if value == [] else json.dumps(value, ensure_ascii=False)
            words += ["--set", f"{key}={text}"]
    return shlex.join(words)


def _settings(run: Run) -> dict[str, Any]:
    """With what was chosen to suit the data, so that they outlast a change of the defaults."""
    if isinstance(run, ImportedRun):
        raise RunError("An imported model has no settings to repeat.")
    config, plan = run.config, getattr(run.setup, "plan", None)
    settings = config.settings() | (plan.model_dump(include=set(type(config).model_fields)) if plan else {})
    implied = {"device"} | ({"method"} if len(config.methods) == 1 else set())
    # An empty `unknown` means "none", where leaving it out means "all".
    return {
        key: value
        for key, value in settings.items()
        if key not in implied and (key == "unknown" or value not in (None, [], {}))
    }
