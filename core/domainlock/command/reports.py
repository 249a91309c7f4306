"""What the command prints: results on standard output, progress and warnings on standard error."""

from __future__ import annotations

import json
import shlex
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table

from domainlock.analysis.comparison import table
from domainlock.analysis.result import TABLE_KEY
from domainlock.analysis.tables import as_words
from domainlock.analysis.verdict import Outcome
from domainlock.data.public.fetching import is_fetched
from domainlock.data.public.sets import SETS
from domainlock.data.survey import Survey
from domainlock.errors import DataError, RunError
from domainlock.runs.catalogue import list_runs
from domainlock.runs.comparing import compare
from domainlock.runs.kinds import AuditRun, ClientRun, LockRun, VendorRun
from domainlock.runs.launch import follow
from domainlock.runs.lock.config import LockConfig
from domainlock.runs.run import Run
from domainlock.runs.sweeps.running import run_cells

if TYPE_CHECKING:
    from domainlock.deciding.inputs import Input
    from domainlock.deciding.model import LockedModel

_VERDICT_STYLES = {"locked": "bold green", "weak": "bold yellow", "untested": "bold"}
_INTERRUPTED = 130


def _console(stderr: bool = False) -> Console:
    """File and class names are printed as they are, never read as markup."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 200
    return console


def _follow(run: Run) -> None:
    try:
        follow(run)
    except KeyboardInterrupt:
        _console(stderr=True).print(f"Stopped. Go on with: domainlock resume {run.reference}")
        raise typer.Exit(_INTERRUPTED) from None


def follow_and_report(run: Run, as_json: bool) -> None:
    if isinstance(run, AuditRun):
        report_audit(run, as_json)
        return
    out, err = _console(), _console(stderr=True)
    err.print(f"Run {run.id}")
    _follow(run)
    result, setup = run.result, run.setup
    assert setup is not None
    for note in filter(None, [*setup.notes, *run.status.notes, result.rate_warning]):
        err.print(f"Note: {note}", style="yellow")
    if as_json:
        layers = {"locked_layers": run.locked_layers} if isinstance(run, LockRun) else {}
        print(json.dumps({"run": run.id, "path": str(run.path), **layers, **result.model_dump()}))
        return
    about = setup.plan if isinstance(run, LockRun) else setup.about
    out.print(f"{run.config.method.title} on {about} ({setup.device})")
    _print_table(out, result.table())
    if isinstance(run, LockRun):
        out.print(TABLE_KEY + (f" The lock is in {run.locked_layers}." if run.locked_layers else ""))
        for heading, outcome in result.outcomes.items():
            _print_outcome(out, heading, outcome)
    elif isinstance(run, ClientRun):
        out.print(f"Model inheritability: {setup.inheritability.model:.2f}. Answers: {run.answers_file}")
    out.print(f"Saved in {run.path}")
    if isinstance(run, VendorRun):
        out.print(f"Adapt it with: domainlock adapt {run.id} --target DOMAIN")
    else:
        out.print(f"Check images with: domainlock check {run.id} PATH")


def report_decisions(model: LockedModel, inputs: list[Input], as_json: bool) -> None:
    out, err = _console(), _console(stderr=True)
    for note in filter(None, (model.verdict_warning, model.rate_warning)):
        err.print(f"Note: {note}", style="yellow")
    counts: Counter[str] = Counter()
    # On one terminal with the bar, lines must pass through the bar's console to stay whole.
    with Progress(console=err, transient=True, disable=not err.is_terminal, redirect_stdout=out.is_terminal) as bar:
        task = bar.add_task("Checking", total=len(inputs))
        for checked in model.check_in_parts(inputs):
            lines = [
                json.dumps(asdict(found))
                if as_json
                else f"{found.decision:<12}  {found.file}  {found.label or '-'}  {found.reason}"
                for found in checked.decisions
            ]
            print("\n".join(lines), flush=True)
            counts.update(found.decision for found in checked.decisions)
            bar.advance(task, len(lines))
    err.print(", ".join(f"{count:,} {decision}" for decision, count in sorted(counts.items())))


def report_audit(audit: AuditRun, as_json: bool) -> None:
    _follow(audit)
    result, setup = audit.result, audit.setup
    assert setup is not None
    if as_json:
        for finding in audit.points:
            print(json.dumps(finding.model_dump() | {"won_back": setup.won_back(finding), "measure": setup.measure}))
    else:
        _print_table(_console(), setup.table(audit.points))
    for line in (*setup.notes, f"The control is {setup.control}.", result.verdict):
        _console(stderr=as_json).print(line)


def report_sweep(cells: dict[str, LockConfig], scheduler: str | None, as_json: bool) -> None:
    err, finished = _console(stderr=True), []
    err.print(f"{len(cells):,} cells. Ctrl-C stops the sweep, and the same command resumes it.")
    for number, ended in enumerate(run_cells(cells, scheduler), 1):
        cell, outcome = cells[ended.id], ended.run.standing if ended.run else f"failed. {ended.problem}"
        err.print(f"{number} of {len(cells)}: {cell.method.name}, {cell.title}, seed {cell.seed}: {outcome}")
        finished += [ended.run] if ended.run else []
        if as_json:
            result = ended.run.result.model_dump() if ended.run else {}
            print(
                json.dumps({"run": ended.id, "problem": ended.problem, "settings": cell.settings(), **result}),
                flush=True,
            )
    if not as_json and (groups := compare(finished)):
        _console().print("In percent, as mean ± deviation over seeds:")
        _print_table(_console(), as_words(table(groups, "network")))
    if len(finished) < len(cells):
        raise RunError(f"{len(cells) - len(finished)} of {len(cells)} cells failed. The same command tries them again.")


def report_survey(survey: Survey, as_json: bool) -> None:
    out = _console()
    if as_json:
        print(json.dumps({key: value for key, value in vars(survey).items() if key != "pictures"}))
    else:
        counts = survey.counts.items()
        _print_table(out, [{" Class": name} | {domain: f"{n:,}" for domain, n in row.items()} for name, row in counts])
        for domain, file, reason in survey.skipped:
            out.print(f"Skipped in {domain}: {file}. {reason}")
        for group in survey.duplicates:
            out.print(f"The same image: {', '.join(f'{copy.domain}: {copy.file}' for copy in group)}")
        for finding in filter(None, [*survey.findings(), survey.rate_warning]):
            out.print(finding, style="yellow")
        for mismatch in (mismatch for mismatch in survey.mismatches if mismatch.guess):
            out.print(f"If they are one class, add: --rename {shlex.quote(f'{mismatch.label}={mismatch.guess}')}")
    if survey.problem:
        raise DataError(survey.problem)


def report_public_sets() -> None:
    out = _console()
    for name, found in SETS.items():
        how = "Downloads." if found.repository else f"Needs --from: {found.archive}."
        out.print(f"{name}: {', '.join(found.domains)}", style="bold")
        out.print(f"  {found.about} {'At hand.' if all(map(is_fetched, found.domains)) else how}")


def report_runs() -> None:
    rows = [
        {"Run": run.id, "State": run.standing, "Domains": run.config.title, "Name": run.name or ""}
        for run in list_runs()
    ]
    if rows:
        _print_table(_console(), rows)
    else:
        print("No runs yet. Try: domainlock lock --source mnist-5k --unauthorized printed-digits")


def _print_table(console: Console, rows: list[dict[str, str]]) -> None:
    shown = Table(*(Column(heading, overflow="fold") for heading in rows[0]), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        shown.add_row(*row.values())
    console.print(shown)


def _print_outcome(console: Console, heading: str, outcome: Outcome) -> None:
    console.print(f"{heading}: {outcome.verdict}.", style=_VERDICT_STYLES.get(outcome.verdict, "bold red"), end=" ")
    console.print(outcome.reason)
    drops = f"  Drop on authorized: {100 * outcome.drop_on_authorized:.1f} points."
    if outcome.drop_on_unauthorized is not None:
        drops += f" Drop on unauthorized: {100 * outcome.drop_on_unauthorized:.1f} points."
    console.print(drops)
