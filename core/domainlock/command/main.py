"""The verbs and their options. Each verb imports what it needs, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from domainlock import api
from domainlock.errors import ConfigError, DomainLockError

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run's id or folder.")]
Port = Annotated[int | None, typer.Option(min=1, max=65535, help="By default, the first free one from 8501.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:N or mps. By default, the fastest.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON on standard output.")]


def _domains(purpose: str) -> Any:
    return typer.Option(metavar="DOMAIN", help=f"{purpose} Repeat for several.")


@cli.callback(invoke_without_command=True)
def root(context: typer.Context, port: Port = None, no_browser: NoBrowser = False) -> None:
    """Lock an image classifier to its authorized domain. With no command, opens the app."""
    if context.invoked_subcommand is None:
        app(port, no_browser)


@cli.command()
def app(port: Port = None, no_browser: NoBrowser = False) -> None:
    """Open the app in a browser."""
    from domainlock.command.server import serve

    serve(port, open_browser=not no_browser)


@cli.command()
def lock(
    source: Annotated[list[str] | None, _domains("Where the model should work.")] = None,
    unauthorized: Annotated[list[str] | None, _domains("Where it should fail.")] = None,
    evaluate_on: Annotated[list[str] | None, _domains("Unauthorized, and never trained on.")] = None,
    method: Annotated[str | None, typer.Option(help="tdso if --unauthorized is given, else dso.")] = None,
    backbone: Annotated[str | None, typer.Option(help="small-cnn, resnet50, another timm name, ...")] = None,
    preset: Annotated[str | None, typer.Option(help="default, or paper.")] = None,
    seed: Annotated[int | None, typer.Option(help="0 by default.")] = None,
    device: Device = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Options win over it.")] = None,
    set_: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any setting.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder for the run.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a locked classifier beside an unlocked baseline.

    DOMAIN is a folder, a zip, or a built-in name: mnist-5k, scanned-digits, printed-digits or photo-digits.
    """
    from domainlock.command.reports import follow_and_report
    from domainlock.runs.config import LockConfig, read_settings
    from domainlock.runs.launch import start

    options = {
        "source": source,
        "unauthorized": unauthorized,
        "evaluate_on": evaluate_on,
        "method": method,
        "backbone": backbone,
        "preset": preset,
        "seed": seed,
        "device": device,
    }
    settings = {} if config is None else read_settings(config)
    settings |= {key: value for key, value in options.items() if value is not None}
    follow_and_report(start(LockConfig.from_settings(settings | _assignments(set_ or [])), out), as_json)


@cli.command()
def check(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's id or folder, or a model file.")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, folders or zips.")],
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Decide for each image whether it is authorized."""
    from domainlock.command.reports import report_decisions
    from domainlock.deciding.inputs import gather

    inputs = gather(paths)
    report_decisions(api.load(run, device=device or "auto"), inputs, as_json)


@cli.command()
def runs() -> None:
    """List the runs, newest first."""
    from domainlock.command.reports import report_runs

    report_runs()


@cli.command()
def stop(run: RunName) -> None:
    """Stop a run, and keep its progress."""
    from domainlock.runs.catalogue import find_run
    from domainlock.runs.launch import wait

    found = find_run(run)
    found.stop()
    typer.echo(f"Run {found.id} is {wait(found).state}.")


@cli.command()
def resume(run: RunName, as_json: AsJson = False) -> None:
    """Go on with a stopped or failed run."""
    from domainlock.command.reports import follow_and_report

    follow_and_report(api.resume(run, wait=False), as_json)


def _assignments(pairs: list[str]) -> dict[str, str]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise ConfigError(f"--set takes KEY=VALUE, not '{malformed[0]}'.")
    return {
        key.strip().replace("-", "_"): value.strip() for key, value in (pair.split("=", 1) for pair in pairs)
    }


def main() -> None:
    try:
        cli(prog_name="domainlock")
    except (DomainLockError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
