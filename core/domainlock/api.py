"""The verbs of the Python library. docs/python.md is their reference."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import domainlock
from domainlock.data.data_check import DataCheck
from domainlock.data.in_memory import Array, Examples
from domainlock.data.public import fetching
from domainlock.deciding.decision import Decisions
from domainlock.deciding.inputs import Item
from domainlock.inheriting.method import AdaptMethod
from domainlock.pipelines.config import TrainingConfig
from domainlock.pipelines.lock import domains
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.open_set.config import AdaptConfig, InheritConfig
from domainlock.pipelines.plugins import load_plugins
from domainlock.pipelines.settings import as_location, one_or_many, settings_from
from domainlock.progress import progress_bar, shown_progress
from domainlock.runs.audit_run import AuditRun
from domainlock.runs.auditing import start_audit
from domainlock.runs.catalogue import find_run, load_model, model_file_of, start_run
from domainlock.runs.exporting import export_model
from domainlock.runs.lock_run import LockRun
from domainlock.runs.open_set_runs import ClientRun, VendorRun
from domainlock.runs.run import Run
from domainlock.runs.sweeps.cell_config import by_id
from domainlock.runs.sweeps.grid import Grid, read_grid
from domainlock.runs.sweeps.running import Ended, Sweep, run_cells
from domainlock.training.method import Method

PathLike = str | os.PathLike[str]
Domain = PathLike | Examples | tuple[Array, Array]
Domains = Domain | Sequence[Domain] | None
Plugins = Sequence[PathLike | type | object]


def lock(
    source: Domains = None,
    unauthorized: Domains = None,
    *,
    evaluate_on: Domains = None,
    method: str | type[Method] | Method | None = None,
    backbone: str | object | None = None,
    preset: Literal["default", "paper"] | None = None,
    refusal_rate: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    config: PathLike | None = None,
    plugins: Plugins = (),
    out: PathLike | None = None,
    wait: bool = True,
    progress: bool = True,
    **settings: Any,
) -> LockRun:
    """Train a locked classifier in a worker, and return its run. Read `run.result.network.verdict`.

    Args:
        source: Where it should work. A domain is a name, a path, a torch Dataset, or a pair of images and labels.
        unauthorized: Where it should fail. Targeted methods train against these.
        evaluate_on: More unauthorized domains, which no method trains on.
        method: "seal" by default. A name, or a Method of your own.
        backbone: Chosen by the data by default. A name such as "dinov2-small", any timm name, or a torch module.
        preset: "paper" takes the paper's network and training.
        refusal_rate: The share of authorized images that may be refused, 0.02 by default.
        steps: Of training. Chosen by the data by default.
        seed: Sets the split, the weights and the batches. 0 by default.
        device: "cpu", "cuda", "cuda:N" or "mps". By default, the fastest.
        config: A TOML file of settings. Arguments win over it.
        plugins: Python files, classes or modules to load first.
        out: A new folder for the run.
        wait: Whether to wait for its end, and raise DomainLockError if it fails.
        progress: Whether to show a bar while waiting.
        settings: Any other setting, of the run or of its method, such as tolerance="strict" or "loose".
    """
    return _train(LockConfig, **locals())


def check_data(
    source: Domains = None, unauthorized: Domains = None, *, config: PathLike | None = None, **settings: Any
) -> DataCheck:
    """What `lock` with the same arguments would find in the images. It trains nothing."""
    load_plugins(*one_or_many(settings.pop("plugins", ())))
    given = settings_from(config, {"source": source, "unauthorized": unauthorized, **settings})
    with shown_progress() as begin:
        return domains.check_data(LockConfig.from_settings(given), begin)


def inherit(
    source: Domains = None,
    *,
    known: Sequence[str | int] | None = None,
    split: str | None = None,
    backbone: str | object | None = None,
    preset: Literal["default", "paper"] | None = None,
    seed: int | None = None,
    device: str | None = None,
    config: PathLike | None = None,
    plugins: Plugins = (),
    out: PathLike | None = None,
    wait: bool = True,
    progress: bool = True,
    **settings: Any,
) -> VendorRun:
    """Train an inheritable model as a vendor. `known` or a preset `split` picks its classes. Otherwise like `lock`."""
    return _train(InheritConfig, **locals())


def adapt(
    vendor: PathLike,
    target: Domain | None = None,
    *,
    method: str | type[AdaptMethod] | AdaptMethod | None = None,
    preset: Literal["default", "paper"] | None = None,
    seed: int | None = None,
    device: str | None = None,
    config: PathLike | None = None,
    plugins: Plugins = (),
    out: PathLike | None = None,
    wait: bool = True,
    progress: bool = True,
    **settings: Any,
) -> ClientRun:
    """Adapt a vendor's run or model file to unlabelled images, by "regroup" by default. Otherwise like `lock`."""
    return _train(AdaptConfig, **locals())


def audit(
    run: PathLike,
    *,
    attacks: Sequence[str | type | object] | None = None,
    steps: int | None = None,
    again: bool = False,
    config: PathLike | None = None,
    plugins: Plugins = (),
    wait: bool = True,
    progress: bool = True,
    **settings: Any,
) -> AuditRun:
    """Try to undo a lock, with these `attacks` or with all that are built in or loaded. Read `.result.verdict`.

    `steps` is the budget of each attack that trains. A run's earlier audit is returned unless `again`, or unless the
    settings differ. A model file needs `source` and `unauthorized`.
    """
    load_plugins(*one_or_many(plugins))
    given = settings_from(config, settings | {"attacks": attacks, "steps": steps})
    return _followed(start_audit(run, given, again), wait, progress)


def sweep(file: PathLike | None = None, *, scheduler: str | None = None, plugins: Plugins = (), **grid: Any) -> Sweep:
    """Run methods × domain pairs × settings × seeds, from a TOML file or from its keys. Finished cells are reused.

    The keys are `methods`, `domains`, `pairs`, `seeds` and `settings`. Each cell gives its `run`, or else its
    `problem`. `scheduler` is the address of a Dask cluster.
    """
    load_plugins(*one_or_many(plugins))
    cells = by_id(Grid.of((read_grid(Path(file).expanduser()) if file else {}) | grid).cells())
    ended: dict[str, Ended] = {}
    with progress_bar() as show:
        show("Sweeping", 0, len(cells))
        for cell in run_cells(cells, scheduler):
            ended[cell.id] = cell
            show("Sweeping", len(ended), len(cells), f"{len(ended):,} of {len(cells):,} cells")
    return Sweep(ended[run_id] for run_id in cells)


def resume(run: PathLike, *, plugins: Plugins = (), wait: bool = True, progress: bool = True) -> Run:
    """Go on with a stopped or failed run, from its last checkpoint. Its plug-ins must be loaded, or given again."""
    load_plugins(*one_or_many(plugins))
    (found := find_run(run, Run)).resume()
    return _followed(found, wait, progress)


def load(run: PathLike, *, device: str = "auto", plugins: Plugins = ()) -> domainlock.LockedModel:
    """The model of a finished run, from the run, its id, its folder or its model file.

    Only a backbone of your own has to be given again, in `plugins`.
    """
    load_plugins(*one_or_many(plugins))
    return load_model(run, device)


def check(run: PathLike, images: Item | Iterable[Item], *, device: str = "auto") -> Decisions:
    """Short for `load(run).check(images)`."""
    return load(run, device=device).check(images)


def rank(vendors: Iterable[PathLike], target: Domain, *, device: str = "auto") -> list[tuple[PathLike, float]]:
    """Each vendor with its model inheritability on a sample of the target, best first."""
    from domainlock.pipelines.open_set.vendors import load_vendor, preview_inheritability

    location = as_location(target)
    scored = [(one, preview_inheritability(load_vendor(model_file_of(one), device), location).model) for one in vendors]
    return sorted(scored, key=lambda pair: pair[1], reverse=True)


def export(run: PathLike, file: PathLike, *, overwrite: bool = False) -> Path:
    """Write a run's model, with its card, as one file: `NAME.safetensors` for `load`, or `NAME.onnx`."""

    return export_model(run, Path(file).expanduser(), overwrite)


def fetch(name: str, archive: PathLike | None = None) -> list[str]:
    """Download a public data set, or take it from its authors' archive. Returns its domains' names."""
    return fetching.fetch(name, None if archive is None else Path(archive).expanduser())


def _train(
    kind: type[TrainingConfig], /, config: Any, plugins: Plugins, out: Any, wait: bool, progress: bool, **named: Any
) -> Any:
    load_plugins(*one_or_many(plugins))
    given = settings_from(config, named.pop("settings") | named)
    return _followed(start_run(kind.from_settings(given), out), wait, progress)


def _followed(run: Run, wait: bool, progress: bool) -> Any:
    if wait and (run.follow() if progress else run.wait()).state == "failed":
        run.read_result()  # Raises, with the cause.
    return run
