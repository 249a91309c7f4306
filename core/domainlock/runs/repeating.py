"""A run's settings, in forms that start it again."""

import json
import shlex
from typing import Any

import tomli_w

from domainlock.pipelines.settings import DOMAIN_KEYS
from domainlock.runs.run import Run

_ARGUMENTS = ("vendor", "model")
_OPTIONS = {*DOMAIN_KEYS, "known", "unknown", "method", "backbone", "seed"}


def as_toml(run: Run) -> str:
    return tomli_w.dumps({key: value for key, value in _settings(run).items() if value is not None})


def as_command(run: Run) -> str:
    """For a POSIX shell."""
    settings = _settings(run)
    words = ["domainlock", run.kind, *(settings.pop(key) for key in _ARGUMENTS if key in settings)]
    words += ["--plugin", "YOUR_FILE.py"] * bool(run.header["plugins"])  # A run never names code.
    for key, value in settings.items():
        if key in _OPTIONS and value != []:
            words += [f"--{key.replace('_', '-')}={item}" for item in (value if isinstance(value, list) else [value])]
        else:
            value = ",".join(value) if key in ("unknown", "attacks") else value
            words += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"]
    return shlex.join(words)


def _settings(run: Run) -> dict[str, Any]:
    """With what was chosen to suit the data, so that they outlast a change of the defaults."""

    config, plan = run.config, getattr(run.setup, "plan", None)
    settings = config.settings() | (plan.model_dump(include=set(type(config).model_fields)) if plan else {})
    implied = {"device"} | ({"method"} if len(getattr(config, "methods", ())) == 1 else set())
    # An empty `unknown` means "none", where leaving it out means "all".
    implied |= {key for key in type(config).model_fields if key != "unknown" and settings.get(key) in ([], {})}
    return {key: value for key, value in settings.items() if key not in implied}
