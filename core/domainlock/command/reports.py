"""What the command prints: results on standard output, progress and warnings on standard error."""

import json
import shlex
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

import typer
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table

from domainlock.data.data_check import DataCheck
from domainlock.data.public.fetching import is_fetched
from domainlock.data.public.sets import SETS
from domainlock.deciding.decision import counted
from domainlock.errors import DataError, RunError
from domainlock.evaluation.report import as_words
from domainlock.runs.catalogue import list_runs
from domainlock.runs.run import Run
from domainlock.runs.sweeps.cell_config import CellConfig
from domainlock.runs.sweeps.running import Sweep, run_cells
from domainlock.runs.training_run import TrainingRun
from domainlock.tabular import TableRows, Tabular

if TYPE_CHECKING:
    from domainlock.deciding.inputs import Input
    from domainlock.deciding.model import LockedModel


_INTERRUPTED = 130


def _console(stderr: bool = False) -> Console:
    """File and class names are printed as they are, never read as markup."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 200
    return console


def follow_and_report(run: Run, as_json: bool) -> None:
    out, err = _console(), _console(stderr=True)
    err.print(f"Run {run.id}")
    try:
        run.follow()
    except KeyboardInterrupt:
        err.print(f"Stopped. Go on with: domainlock resume {run.reference}")
        raise typer.Exit(_INTERRUPTED) from None
    result, setup = run.result, run.setup
    if not isinstance(run, TrainingRun):
        _print_result(result, as_json, result.rows())
        return
    for note in filter(None, [*setup.notes, *run.status.notes, result.rate_warning]):
        err.print(f"Note: {note}", style="yellow")
    if as_json:
        print(json.dumps(run.summary()))
    else:
        out.print(f"{run.config.method.title} on {setup.about} ({setup.device})")
        _print_result(run)
        out.print(f"Saved in {run.path}\n{run.next_command.format(run.id)}")


def report_decisions(model: LockedModel, inputs: list[Input], as_json: bool) -> None:
    out, err = _console(), _console(stderr=True)
    for note in filter(None, (model.verdict_warning, model.rate_warning)):
        err.print(f"Note: {note}", style="yellow")
    counts: Counter[str] = Counter()
    # On one terminal with the bar, lines must pass through the bar's console to stay whole.
    with Progress(console=err, transient=True, disable=not err.is_terminal, redirect_stdout=out.is_terminal) as bar:
        task = bar.add_task("Checking", total=len(inputs))
        for checked in model.check_in_parts(inputs):
            print(
                *(json.dumps(found.row()) if as_json else found.line() for found in checked.decisions),
                sep="\n",
                flush=True,
            )
            counts.update(found.decision for found in checked.decisions)
            bar.advance(task, len(checked.decisions))
    err.print(counted(counts))


def report_sweep(cells: Mapping[str, CellConfig], scheduler: str | None, as_json: bool) -> None:
    err, sweep = _console(stderr=True), Sweep()
    err.print(f"{len(cells):,} cells. Ctrl-C stops the sweep, and the same command resumes it.")
    for number, ended in enumerate(run_cells(cells, scheduler), 1):
        cell, outcome = cells[ended.id], ended.run.standing if ended.run else f"failed. {ended.problem}"
        err.print(f"{number} of {len(cells)}: {cell.method.name}, {cell.title}, seed {cell.seed}: {outcome}")
        sweep.append(ended)
        if as_json:
            line = {"run": ended.id, "problem": ended.problem, "settings": cell.settings()}
            print(json.dumps(line | (ended.run.result.model_dump() if ended.run else {})), flush=True)
    if not as_json:
        _print_result(sweep)
    if failed := sum(cell.run is None for cell in sweep):
        raise RunError(f"{failed} of {len(cells)} cells failed. The same command tries them again.")


def report_data_check(checked: DataCheck, as_json: bool) -> None:
    out = _console()
    if as_json:
        print(json.dumps({key: value for key, value in vars(checked).items() if key != "pictures"}))
    else:
        _print_table(out, checked.table())
        for domain, file, reason in checked.skipped:
            out.print(f"Skipped in {domain}: {file}. {reason}")
        for group in checked.duplicates:
            out.print(f"The same image: {', '.join(f'{copy.domain}: {copy.file}' for copy in group)}")
        for finding in filter(None, [*checked.findings(), checked.rate_warning]):
            out.print(finding, style="yellow")
        for mismatch in (mismatch for mismatch in checked.mismatches if mismatch.guess):
            out.print(f"If they are one class, add: --rename {shlex.quote(f'{mismatch.label}={mismatch.guess}')}")
    if checked.problem:
        raise DataError(checked.problem)


def report_public_sets() -> None:
    out = _console()
    for name, found in SETS.items():
        how = "Downloads." if found.repository else f"Needs --from: {found.archive}."
        out.print(f"{name}: {', '.join(found.domains)}", style="bold")
        out.print(f"  {found.about} {'At hand.' if all(map(is_fetched, found.domains)) else how}")


def report_runs() -> None:
    rows = [{"Run": run.id, "State": run.standing, "Title": run.title, "Name": run.name} for run in list_runs()]
    if rows:
        _print_table(_console(), rows)
    else:
        print("No runs yet. Try: domainlock lock --source mnist-5k --unauthorized printed-digits")


def _print_result(result: Tabular, as_json: bool = False, lines: TableRows = ()) -> None:
    if as_json:
        print(*map(json.dumps, lines), sep="\n")
    elif rows := result.table():
        _print_table(_console(), rows)
    _console(stderr=as_json).print(*result.remarks(), sep="\n")


def _print_table(console: Console, rows: TableRows) -> None:
    shown = Table(*(Column(heading, overflow="fold") for heading in rows[0]), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in as_words(rows):
        shown.add_row(*row.values())
    console.print(shown)
