"""Writes docs/tables.md."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.tables.figures import Results, Task, Trial, both, left, mean
from benchmarks.tables.files import UNLISTED
from benchmarks.tables.grid import RIVALS, SEEDS, SETS, Cell
from benchmarks.tables.store import Measured
from domainlock.evaluation import published
from domainlock.storage import write_atomically

FILE = Path(__file__).parents[2] / "docs" / "tables.md"
Row = Sequence[object]

_INTRODUCTION = """\
# Locking tables

Written by `python -m benchmarks.tables DATA`. [Results](results.md#locking) gives the data and the hardware, and
says what the figures show. All are percentages on held-out images, with every default. "a / b" is the network
alone / with its guard. Brackets hold the range of the seeds' means. Published figures are from the DSO supplement: full
data sets, and a fine-tuned VGG-11 for digits or ResNet-50 otherwise.
"""


def write_report(cells: dict[str, Measured]) -> None:
    results = Results(cells)
    sets = [name for name in SETS if results.pairs(name)]
    sections = [_INTRODUCTION, *(_source_only(results, sets, method) for method in ("seal", "dso"))]
    sections += [_honest(results, sets), _files(results, sets), _targeted(results, sets), _reasons(results)]
    sections += [_pairs(results, sets), _networks(results, sets)]
    absent = [SETS[name].title for name in SETS if name not in sets]
    sections += [f"Not run, for lack of the data: {', '.join(absent)}.\n"] if absent else []
    write_atomically(FILE, "\n".join(sections).encode())


def _section(title: str, text: str, headings: str, rows: Iterable[Row]) -> str:
    columns = headings.split("|")
    lines = [f"| {' | '.join(map(str, row))} |" for row in (columns, ["---"] * len(columns), *rows)]
    return "\n".join([f"## {title}", "", *([text, ""] if text else []), *lines, ""])


def _by_source(results: Results, sets: list[str], method: str) -> Iterator[tuple[Row, list[Task], list[list[Trial]]]]:
    """For each set: all its pairs and then, if some sources served for tuning, the pairs from the rest."""
    for name in sets:
        pairs = results.pairs(name)
        untuned = [task for task in pairs if task.sources[0] not in SETS[name].development]
        parts = {"all": pairs} | ({"not tuned on": untuned} if untuned != pairs else {})
        for part, tasks in parts.items():
            if all(groups := [results.trials(method, task) for task in tasks]) and groups:
                yield [SETS[name].title if part == "all" else "", part, min(map(len, groups))], tasks, groups


def _published(method: str, tasks: list[Task]) -> str:
    figures = [published.left(method, task.sources, task.target) for task in tasks]
    return "" if None in figures else f"{fmean(figure or 0 for figure in figures):.1f}"


def _source_only(results: Results, sets: list[str], method: str) -> str:
    rows = [
        [
            *names,
            both(groups, Trial.on_source),
            both(groups, Trial.drop),
            mean(groups, lambda trial: trial.target.baseline),
            _published("dso", tasks),
            mean(groups, lambda trial: trial.target.network, spread=True),
            mean(groups, lambda trial: trial.target.reread),
            mean(groups, lambda trial: trial.target.with_guard, spread=True),
        ]
        for names, tasks, groups in _by_source(results, sets, method)
    ]
    headings = "Set|Sources|Seeds|Authorized|Drop on authorized|Baseline left|Published DSO|Left, network alone|Reread"
    return _section(f"`{method}`", "Means over ordered pairs of domains.", f"{headings}|Left, with guard", rows)


def _seals(results: Results, sets: list[str]) -> Iterator[tuple[str, list[Measured]]]:
    """Each source's runs of `seal`."""
    for name in sets:
        for source in results.domains(name):
            keys = [Cell(name, "seal", (source,), seed=seed).key for seed in SEEDS]
            if runs := [results.cells[key] for key in keys if key in results.cells]:
                yield source, runs


def _honest(results: Results, sets: list[str]) -> str:
    rows = []
    for source, runs in _seals(results, sets):
        by_change = list(zip(*(run.honest for run in runs), strict=True))
        refused = {scores[0].change: 100 * fmean(score.refused for score in scores) for scores in by_change}
        lost = max(100 * fmean(score.baseline - score.with_guard for score in scores) for scores in by_change)
        worst, usual = max(refused, key=refused.__getitem__), 100 * fmean(1 - run.domains[0].accepted for run in runs)
        images = sum(run.honest[0].images for run in runs)
        figures = [f"{usual:.1f}", f"{refused['Mixtures']:.1f}", f"{refused[worst]:.1f}", worst, f"{lost:.1f}"]
        rows.append([source, images, *figures])
    text = "The share of authorized images that `seal` refuses. The images of all seeds are counted together."
    headings = "Source|Images for each change|Unchanged|Mixtures|Worst change|Which is|Largest drop with guard"
    return _section("Honest changes", text, headings, rows)


def _files(results: Results, sets: list[str]) -> str:
    found = [(source, runs[0].refused) for source, runs in _seals(results, sets) if runs[0].refused]
    rows = [[source, *(f"{100 * share:.0f}" for share in refused.values())] for source, refused in found]
    text = (
        "The share that `seal` refuses, with the first seed. First come up to 80 held-out images after changes that no "
        "run trains on.\nThen come 8 blank images, 12 of noise, and 8 from each domain of the other two sets."
    )
    return _section(
        "Other changes, and junk", text, "|".join(["Source", *UNLISTED, "Blank", "Noise", "Unrelated"]), rows
    )


def _targeted(results: Results, sets: list[str]) -> str:
    rows: list[Row] = []
    for task in (Task(name, (source,), target) for name in sets for source, target in SETS[name].pairs):
        tried = {method: [results.trials(method, task)] for method in ("seal-targeted", *RIVALS)}
        for place, (method, groups) in enumerate(pair for pair in tried.items() if pair[1][0]):
            figures = [
                both(groups, Trial.on_source),
                both(groups, Trial.drop),
                mean(groups, lambda trial: trial.target.baseline),
                both(groups, left),
                mean(groups, lambda trial: trial.target.reread),
                both(groups, Trial.unseen),
            ]
            rows.append(["" if place else task, f"`{method}`", *figures])
    text = "One seed. A targeted method sees that one target, and the set's other domains are unseen."
    headings = "Task|Method|Authorized|Drop on authorized|Baseline left|Left|Reread|Left on unseen domains"
    return _section("`seal-targeted` and the papers' methods", text, headings, rows)


def _reasons(results: Results) -> str:
    rows = []
    for run in (run for run in results.cells.values() if run.named):
        seen, named = next(score.name for score in run.domains if score.seen), dict(run.named)
        own, unrelated = named.pop(seen), named.pop("Unrelated")
        shares = own, max(named.values()), unrelated, own / (sum(run.named.values()) or 1)
        rows.append([f"{run.domains[0].name} → {seen}", *(f"{100 * share:.0f}" for share in shares)])
    text = "How often `seal-targeted` gives the seen domain as its reason, for up to 80 held-out images of each domain."
    headings = "Task|Its own images|Another domain's, at most|Unrelated pictures|Right, where it is named"
    return _section("Reasons", text, headings, rows)


def _pairs(results: Results, sets: list[str]) -> str:
    rows = []
    for task in (task for name in sets for task in (*results.pairs(name), *results.threes(name))):
        if (seal := [results.trials("seal", task)])[0]:
            papers = [published.left(method, task.sources, task.target) for method in published.METHODS]
            ours = [both(seal, Trial.on_source), mean(seal, lambda trial: trial.target.baseline), both(seal, left)]
            ours += [mean(seal, lambda trial: trial.target.reread), both([results.trials("dso", task)], left)]
            rows.append([task, "" if None in papers else ", ".join(map(str, papers)), *ours])
    headings = "Task|Published: no lock, G-NTL, DSO, TDSO|Authorized, `seal`|No lock|`seal`|Reread|`dso`"
    return _section("Accuracy left, by pair", "", headings, rows)


def _networks(results: Results, sets: list[str]) -> str:
    rows = []
    for name in sets:
        methods: dict[str, dict[str, None]] = {}
        for method in ("seal", "seal-targeted", "dso", *RIVALS):
            for trial in (trial for task in results.pairs(name) for trial in results.trials(method, task)):
                methods.setdefault(trial.measured.plan, {})[f"`{method}`"] = None
        rows += [[SETS[name].title, plan, ", ".join(names)] for plan, names in methods.items()]
    return _section("Networks", "Each run's baseline has the same.", "Set|Network|Methods", rows)
