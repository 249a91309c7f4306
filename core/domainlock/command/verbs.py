"""From a verb's options to calls of the library."""

from pathlib import Path
from typing import Any

from domainlock.command import reports
from domainlock.deciding.inputs import gather
from domainlock.errors import ConfigError
from domainlock.pipelines.lock.domains import check_data
from domainlock.pipelines.settings import settings_from
from domainlock.progress import shown_progress
from domainlock.runs.auditing import start_audit
from domainlock.runs.catalogue import find_run, load_model, start_run
from domainlock.runs.exporting import carded_model, export_model, protection_of
from domainlock.runs.repeating import as_command, as_toml
from domainlock.runs.run import Run
from domainlock.runs.stored import KINDS
from domainlock.runs.sweeps.cell_config import by_id
from domainlock.runs.sweeps.grid import Grid, read_grid
from domainlock.runs.tuning import tune_process


def train(kind: str, out: Path | None, as_json: bool, dry_run: bool = False, **options: Any) -> None:
    config = KINDS[kind].type_of("config").from_settings(_settings(**options))
    if dry_run:
        with shown_progress() as begin:
            found = check_data(config, begin)
        reports.report_data_check(found, as_json)
    else:
        reports.follow_and_report(start_run(config, out), as_json)


def audit(run: str, again: bool, as_json: bool, **options: Any) -> None:
    reports.follow_and_report(start_audit(run, _settings(**options), again), as_json)


def check(run: str, paths: list[Path], device: str, as_json: bool) -> None:
    tune_process()
    inputs = gather(paths)
    reports.report_decisions(load_model(run, device), inputs, as_json)


def sweep(file: Path, scheduler: str | None, as_json: bool) -> None:
    reports.report_sweep(by_id(Grid.of(read_grid(file)).cells()), scheduler, as_json)


def config(run: str, is_command: bool) -> None:
    print((as_command if is_command else as_toml)(find_run(run, Run)))


def export(run: str, file: Path, overwrite: bool) -> None:
    print(f"Wrote {export_model(run, file.expanduser(), overwrite)}\n{protection_of(run)}")


def card(run: str) -> None:
    print(carded_model(run).card)


def stop(run: str) -> None:
    (found := find_run(run, Run)).stop()
    print(f"Run {found.id} is {found.wait().state}.")


def _settings(config: Path | None, set_: list[str] | None, plugin: object, **options: Any) -> dict[str, Any]:
    for pair in set_ or ():
        if "=" not in pair:
            raise ConfigError(f"--set takes KEY=VALUE, not '{pair}'.")
        key, value = map(str.strip, pair.split("=", 1))
        attack, dot, setting = key.rpartition(".")
        options[attack + dot + setting.replace("-", "_")] = value
    return settings_from(config, options)
