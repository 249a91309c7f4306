"""The verbs and their options."""

import json
import os
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import domainlock
from domainlock import command
from domainlock.errors import ConfigError, DomainLockError

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run's id or folder.")]
Model = Annotated[str, typer.Argument(metavar="RUN", help="A run's id or folder, or a model file.")]
Images = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Images, folders or archives.")]
Port = Annotated[int | None, typer.Option(min=1, max=65535, help="By default, the first free one from 8501.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")]
Share = Annotated[bool, typer.Option("--share", help="Serve a class on this network, with you as its host.")]
JoinLink = Annotated[str | None, typer.Option(metavar="URL", envvar="DOMAINLOCK_JOIN_LINK", help="The link to show.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:N or mps. By default, the fastest.")]
Seed = Annotated[int | None, typer.Option(help="0 by default.")]
ConfigFile = Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Options win over it.")]
Assignments = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any setting.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder for the run.")]
Backbone = Annotated[str | None, typer.Option(help="dinov2-small, resnet50, compact-cnn, another timm name, ...")]
OwnWeights = Annotated[Path | None, typer.Option(metavar="FILE", help="Your own safetensors weights for --backbone.")]
Split = Annotated[str | None, typer.Option(help="digits, office31, office31-first-ten, office-home, pacs or visda.")]
Preset = Annotated[str | None, typer.Option(help="default, or paper.")]
Target = Annotated[str | None, typer.Option(metavar="DOMAIN", help="The client's images. They need no labels.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON on standard output.")]


def _load_plugins(files: list[Path] | None) -> list[Path] | None:
    if files:
        os.environ["DOMAINLOCK_PLUGINS"] = json.dumps([str(file.expanduser().resolve()) for file in files])
        domainlock.load_plugins(*files)
    return files


Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE.py", callback=_load_plugins, help="Your own methods or attacks. Repeat."),
]


def _domains(purpose: str) -> Any:
    return typer.Option(metavar="DOMAIN", help=f"{purpose} Repeat for several.")


@cli.callback(invoke_without_command=True)
def root(context: typer.Context, port: Port = None, no_browser: NoBrowser = False, share: Share = False) -> None:
    """Lock an image classifier to its authorized domain. With no command, opens the app."""
    if context.invoked_subcommand is None:
        app(port, no_browser, share)


@cli.command()
def app(
    port: Port = None,
    no_browser: NoBrowser = False,
    share: Share = False,
    link: JoinLink = None,
    run: Annotated[list[str] | None, typer.Option(help="A run to share from the start. Repeat.")] = None,
    plugin: Plugins = None,
) -> None:
    """Open the app in a browser."""
    if share:
        command.server.serve_class(port, not no_browser, link, run or [])
    if run:
        raise ConfigError("--run goes with --share.")
    command.server.serve(port, not no_browser)


@cli.command()
def prepare(
    backbone: Annotated[list[str] | None, typer.Option(help="By default, dinov2-small and resnet50.")] = None,
    data: Annotated[list[str] | None, typer.Option(metavar="SET", help="A public set to fetch too. Repeat.")] = None,
) -> None:
    """Fetch, warm and verify what a talk needs, so that it needs no network."""

    raise typer.Exit(0 if command.preparing.prepare(backbone or ["dinov2-small", "resnet50"], data or []) else 1)


@cli.command(hidden=True)
def record(folder: Annotated[Path, typer.Argument(metavar="DIR", help="The app's is assets.")]) -> None:
    """Make the recorded runs that the first screen and the tour show."""
    command.recording.record(folder)


@cli.command()
def lock(
    source: Annotated[list[str] | None, _domains("Where the model should work.")] = None,
    unauthorized: Annotated[list[str] | None, _domains("Where it should fail.")] = None,
    evaluate_on: Annotated[list[str] | None, _domains("Unauthorized, and never trained on.")] = None,
    method: Annotated[
        str | None, typer.Option(help="seal (the default), seal-targeted, dso, tdso, gntl, ntl, cuti or supervised.")
    ] = None,
    backbone: Backbone = None,
    weights: OwnWeights = None,
    rename: Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a class. Repeat.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the data, and train nothing.")] = False,
    preset: Preset = None,
    seed: Seed = None,
    device: Device = None,
    config: ConfigFile = None,
    set_: Assignments = None,
    out: Out = None,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Train a locked classifier beside an unlocked baseline.

    DOMAIN is a folder, an archive, a CSV or list file, a name that `fetch` lists, or a built-in name: mnist-5k,
    scanned-digits, printed-digits or photo-digits.
    """
    command.verbs.train("lock", **locals())


@cli.command()
def inherit(
    source: Annotated[list[str] | None, _domains("The vendor's labelled images.")] = None,
    known: Annotated[list[str] | None, typer.Option(metavar="CLASS", help="Repeat. By default, all.")] = None,
    split: Split = None,
    preset: Preset = None,
    negatives: Annotated[str | None, typer.Option(help="splice (default), interpolate or suppress.")] = None,
    backbone: Backbone = None,
    weights: OwnWeights = None,
    seed: Seed = None,
    device: Device = None,
    config: ConfigFile = None,
    set_: Assignments = None,
    out: Out = None,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Train an inheritable model, as a vendor."""
    command.verbs.train("inherit", **locals())


@cli.command()
def adapt(
    vendor: Annotated[str, typer.Argument(metavar="RUN", help="A vendor's run or model file.")],
    target: Target = None,
    method: Annotated[str | None, typer.Option(help="regroup (default) or inheritune.")] = None,
    unknown: Annotated[
        list[str] | None, typer.Option(metavar="CLASS", help="Keep only these other classes. Repeat.")
    ] = None,
    split: Split = None,
    preset: Preset = None,
    seed: Seed = None,
    device: Device = None,
    config: ConfigFile = None,
    set_: Assignments = None,
    out: Out = None,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Adapt a vendor's model to a new domain that may hold unknown classes."""
    command.verbs.train("adapt", **locals())


@cli.command()
def rank(
    vendors: Annotated[list[str], typer.Argument(metavar="RUN...", help="Vendors' runs or model files.")],
    target: Annotated[str, typer.Option(metavar="DOMAIN", help="The client's images.")],
    device: Device = None,
    plugin: Plugins = None,
) -> None:
    """Rank vendors' models by their inheritability on a target, best first."""
    for vendor, inheritability in domainlock.rank(vendors, target, device=device or "auto"):
        typer.echo(f"{inheritability:.3f}  {vendor}")


@cli.command()
def check(run: Model, paths: Images, device: Device = None, plugin: Plugins = None, as_json: AsJson = False) -> None:
    """Decide for each image whether it is authorized."""
    command.verbs.check(run, paths, device or "auto", as_json)


@cli.command()
def audit(
    run: Model,
    source: Annotated[list[str] | None, _domains("By default the run's own. A model file needs it.")] = None,
    unauthorized: Annotated[list[str] | None, _domains("By default the run's own.")] = None,
    again: Annotated[bool, typer.Option("--again", help="Do not reuse an earlier audit.")] = False,
    seed: Annotated[int | None, typer.Option(help="For the attacks. The split is the model's own.")] = None,
    device: Device = None,
    config: ConfigFile = None,
    set_: Assignments = None,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Measure how much unauthorized accuracy comes back under the standard attempts to undo a lock."""
    command.verbs.audit(**locals())


@cli.command()
def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml")],
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Run methods × domain pairs × settings × seeds. Run it again to resume."""
    command.verbs.sweep(file, scheduler, as_json)


@cli.command()
def config(run: RunName, as_command: Annotated[bool, typer.Option("--command", help="Not as TOML.")] = False) -> None:
    """Print the settings that repeat a run."""
    command.verbs.config(run, as_command)


@cli.command()
def export(
    run: Model,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="NAME.safetensors, or NAME.onnx for ONNX.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE if it exists.")] = False,
    plugin: Plugins = None,
) -> None:
    """Write a model as one file, with its guard and its model card."""
    command.verbs.export(run, file, overwrite)


@cli.command()
def card(run: Model, plugin: Plugins = None) -> None:
    """Print a model's card: what was measured, and what the lock does not protect against."""
    command.verbs.card(run)


@cli.command()
def fetch(
    name: Annotated[str | None, typer.Argument(metavar="[SET]", help="Without one, the sets are listed.")] = None,
    archive: Annotated[Path | None, typer.Option("--from", metavar="ARCHIVE", help="The authors' own.")] = None,
) -> None:
    """Get one of the papers' data sets, so that its domains can be given by name."""

    if name is None:
        command.reports.report_public_sets()
    else:
        typer.echo(f"At hand: {', '.join(domainlock.fetch(name, archive))}")


@cli.command()
def runs() -> None:
    """List the runs, newest first."""

    command.reports.report_runs()


@cli.command()
def stop(run: RunName) -> None:
    """Stop a run, and keep its progress."""
    command.verbs.stop(run)


@cli.command()
def resume(run: RunName, plugin: Plugins = None, as_json: AsJson = False) -> None:
    """Go on with a stopped or failed run."""
    command.reports.follow_and_report(domainlock.resume(run, wait=False), as_json)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # As Ctrl-C, so that no worker is left training.
    try:
        cli(prog_name="domainlock")
    except (DomainLockError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
