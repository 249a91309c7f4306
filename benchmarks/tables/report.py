"""Writes docs/tables.md."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.tables.figures import NOT_RUN, Results, Task, Trial, both, left, mean
from benchmarks.tables.files import RESAVINGS
from benchmarks.tables.grid import ABLATIONS, AS_PRINTED, PAPER_METHODS, SETS, Cell, dso_trial
from benchmarks.tables.store import Measured
from domainlock.evaluation import published
from domainlock.storage import write_atomically

FILE = Path(__file__).parents[2] / "docs" / "tables.md"
Row = Sequence[object]

_INTRODUCTION = """\
# Locking tables

Written by `python -m benchmarks.tables DATA`. [Results](results.md#locking) gives the data and the hardware, and
says what the figures show. All are percentages on held-out images, at a refusal rate of 2%. "a / b" is the network
alone / with its guard. Brackets hold the range of the seeds' means. Published figures are from the DSO supplement: full
data sets, and a fine-tuned VGG-11 for digits or ResNet-50 otherwise.
"""


def write_report(cells: dict[str, Measured]) -> None:
    results = Results(cells)
    sets = [name for name in SETS if results.pairs(name)]
    sections = [_INTRODUCTION, _seal(results, sets), _targeted(results, sets), _networks(results, sets)]
    sections += [_pairs(results, name) for name in sets]
    sections += [_papers(results, sets), _ablations(results, sets), _files(results, sets), _trial(results)]
    absent = [SETS[name].title for name in SETS if name not in sets]
    sections += [f"Not run, for lack of the data: {', '.join(absent)}.\n"] if absent else []
    write_atomically(FILE, "\n".join(sections).encode())


def _section(title: str, text: str, headings: str, rows: Iterable[Row]) -> str:
    columns = headings.split("|")
    lines = [f"| {' | '.join(map(str, row))} |" for row in (columns, ["---"] * len(columns), *rows)]
    return "\n".join([f"## {title}", "", *([text, ""] if text else []), *lines, ""])


def _by_source(results: Results, sets: list[str], method: str) -> Iterator[tuple[Row, list[Task], list[list[Trial]]]]:
    """For each set: all its pairs, those from development sources, and the rest."""
    for name in sets:
        pairs, development = results.pairs(name), SETS[name].development
        parts = {
            "all": pairs,
            "development": [task for task in pairs if task.sources[0] in development],
            "others": [task for task in pairs if task.sources[0] not in development],
        }
        for part, tasks in parts.items():
            groups = [results.trials(method, task) for task in tasks]
            if tasks:
                yield [SETS[name].title if part == "all" else "", part, min(map(len, groups))], tasks, groups


def _published(method: str, tasks: list[Task]) -> str:
    return f"{fmean(published.left(method, task.sources, task.target) or 0 for task in tasks):.1f}"


def _seal(results: Results, sets: list[str]) -> str:
    rows = [
        [
            *names,
            both(groups, Trial.on_source),
            both(groups, Trial.drop),
            mean(groups, lambda trial: trial.target.baseline),
            _published("dso", tasks),
            mean(groups, lambda trial: trial.target.network, spread=True),
            mean(groups, lambda trial: trial.target.with_guard, spread=True),
            mean(groups, lambda trial: trial.target.forced),
        ]
        for names, tasks, groups in _by_source(results, sets, "seal")
    ]
    text = (
        'Means over ordered pairs of domains. "Made to answer" is the accuracy left if the refusal output is ignored.'
    )
    headings = "Set|Sources|Seeds|Authorized|Drop on authorized|Baseline left|Published DSO"
    return _section("`seal`", text, f"{headings}|Left, network alone|Left, with guard|Made to answer", rows)


def _targeted(results: Results, sets: list[str]) -> str:
    rows = [
        [
            *names,
            both(groups, Trial.on_source),
            both(groups, Trial.drop),
            _published("tdso", tasks),
            mean(groups, lambda trial: trial.target.network, spread=True),
            mean(groups, lambda trial: trial.target.with_guard, spread=True),
            mean(groups, lambda trial: trial.target.forced),
            both(groups, Trial.unseen),
        ]
        for names, tasks, groups in _by_source(results, sets, "seal-targeted")
    ]
    text = (
        "A run for each ordered pair. It sees unlabelled images of that one target; the set's other domains are unseen."
    )
    headings = "Set|Sources|Seeds|Authorized|Drop on authorized|Published TDSO|Left, network alone|Left, with guard"
    return _section("`seal-targeted`", text, f"{headings}|Made to answer|Left on unseen domains", rows)


def _networks(results: Results, sets: list[str]) -> str:
    rows = []
    for name in sets:
        methods: dict[str, dict[str, None]] = {}
        for method in ("seal", "seal-targeted", *PAPER_METHODS):
            for trial in (trial for task in results.pairs(name) for trial in results.trials(method, task)):
                methods.setdefault(trial.measured.plan, {})[f"`{method}`"] = None
        rows += [[SETS[name].title, plan, ", ".join(names)] for plan, names in methods.items()]
    return _section("Networks", "Each run's baseline has the same.", "Set|Network|Methods", rows)


def _pairs(results: Results, data_set: str) -> str:
    rows = []
    for task in (*results.pairs(data_set), *results.threes(data_set)):
        seal = [results.trials("seal", task)]
        papers = [published.left(method, task.sources, task.target) for method in published.METHODS]
        ours = [
            both([results.trials(method, task)], left) for method in ("seal", "seal-targeted", "gntl", "dso", "tdso")
        ]
        baseline = mean(seal, lambda trial: trial.target.baseline)
        rows.append([task, ", ".join(map(str, papers)), len(seal[0]), both(seal, Trial.on_source), baseline, *ours])
    headings = "Task|Published: no lock, G-NTL, DSO, TDSO|Seeds of `seal`|Its authorized accuracy|`supervised`"
    title = f"{SETS[data_set].title}: accuracy left"
    return _section(title, "", f"{headings}|`seal`|`seal-targeted`|`gntl`|`dso`|`tdso`", rows)


def _papers(results: Results, sets: list[str]) -> str:
    rows: list[Row] = []
    for task in (Task(name, (source,), target) for name in sets for source, target in SETS[name].pairs):
        printed = Cell(task.data_set, "tdso", task.sources, (task.target,), settings=AS_PRINTED)
        variants = {f"`{method}`": results.trials(method, task) for method in PAPER_METHODS}
        variants["`tdso` as printed"] = results.of_cells([printed], task.target)
        for place, (variant, trials) in enumerate(variants.items()):
            groups = [trials]
            figures = [
                mean(groups, lambda trial: trial.on_source("network")),
                mean(groups, lambda trial: trial.drop("network")),
                mean(groups, lambda trial: trial.target.baseline),
                both(groups, left),
            ]
            rows.append(["" if place else task, variant, *figures])
    text = "One seed, on two pairs a set. The authorized figures are for the network alone."
    return _section("The papers' methods", text, "Task|Method|Authorized|Drop on authorized|Baseline left|Left", rows)


def _ablations(results: Results, sets: list[str]) -> str:
    rows = []
    for name in sets:
        tasks = [task for task in results.pairs(name) if task.sources[0] in SETS[name].development]
        variants = [
            [results.of_cells([Cell(name, "seal", task.sources, settings=settings)], task.target) for task in tasks]
            for settings in ({}, *ABLATIONS.values())
        ]
        rows += [[SETS[name].title, *(both(groups, left) for groups in variants)]] if tasks else []
    text = "Accuracy left, from the development sources, with the first seed."
    return _section("Ablations of `seal`", text, "|".join(["Set", "Whole", *ABLATIONS]), rows)


def _files(results: Results, sets: list[str]) -> str:
    rows = []
    for cell in (Cell(name, "seal", (source,)) for name in sets for source in results.domains(name)):
        measured, source = results.cells.get(cell.key), cell.sources[0]
        if measured and measured.files:
            outside = [measured.files[score.name] for score in measured.domains if not score.authorized]
            worst = {way: max((moved[way] for moved in outside), key=abs) for way in RESAVINGS}
            moves = [f"{100 * measured.files[source][way]:+z.0f}, {100 * worst[way]:+z.0f}" for way in RESAVINGS]
            junk = measured.files["junk"]
            rates = [f"{100 * junk[kind]:.0f}" if kind in junk else NOT_RUN for kind in ("Blank", "Noise", "Unrelated")]
            rows.append([source, *moves, *rates])
    text = (
        "`seal` with its guard, first seed. First, how many points re-saving moves the refusal rate of 100 held-out "
        "images:\non the authorized domain, and on the unauthorized one where it moves most. Then the share refused "
        "of 8 blank images, 20 of noise,\nand 10 from each domain of the other two sets."
    )
    return _section("Files", text, "|".join(["Source", *RESAVINGS, "Blank", "Noise", "Unrelated"]), rows)


def _trial(results: Results) -> str:
    rows = []
    for variant, cell in dso_trial():
        targets = [name for name in results.domains(cell.data_set) if name not in cell.sources]
        groups = [results.of_cells([cell], target) for target in targets]
        figures = [
            mean(groups, lambda trial: trial.on_source("network")),
            mean(groups, lambda trial: trial.drop("network")),
            mean(groups, lambda trial: trial.target.baseline),
            mean(groups, lambda trial: trial.target.network),
        ]
        rows.append(
            [cell.sources[0], results.cells[cell.key].plan if cell.key in results.cells else "", variant, *figures]
        )
    text = "One seed, network alone. Accuracy left is a mean over the set's other domains."
    return _section(
        "A trial of DSO", text, "Source|Network|Variant|Authorized|Drop on authorized|Baseline left|Left", rows
    )
