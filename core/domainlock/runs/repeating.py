"""A run's settings, in forms that start it again."""

import shlex
from typing import Any

import tomli_w

from domainlock.errors import RunError
from domainlock.runs.kinds import ClientRun, ImportedRun
from domainlock.runs.run import Run

_OPTIONS = ("source", "unauthorized", "evaluate_on", "target", "known", "unknown", "method", "backbone", "seed")


def as_toml(run: Run) -> str:
    return tomli_w.dumps(_settings(run))


def as_command(run: Run) -> str:
    """For a POSIX shell."""
    settings, words = _settings(run), ["domainlock", run.kind]
    words += [settings.pop("vendor")] if isinstance(run, ClientRun) else []
    for key, value in settings.items():
        if key == "rename":
            words += [f"--rename={old}={new}" for old, new in value.items()]
        elif key in _OPTIONS and value != []:
            words += [f"--{key.replace('_', '-')}={item}" for item in (value if isinstance(value, list) else [value])]
        else:
            words += [
                "--set",
                f"{key}={'' if value == [] else str(value).lower() if isinstance(value, bool) else value}",
            ]
    return shlex.join(words)


def _settings(run: Run) -> dict[str, Any]:
    """With what was chosen to suit the data, so that they outlast a change of the defaults."""
    if isinstance(run, ImportedRun):
        raise RunError("An imported model has no settings to repeat.")
    plan = getattr(run.setup, "plan", None)
    settings = run.config.settings() | (plan.model_dump() if plan else {})
    # An empty `unknown` means "none", where leaving it out means "all".
    return {
        key: value for key, value in settings.items() if key == "unknown" or (value not in ([], {}) and key != "device")
    }
