"""Making the finished runs that come with the app. They are cut down, to keep the package small."""

import json
import math
import shutil
import tempfile
from pathlib import Path
from typing import Any

from domainlock import api
from domainlock.errors import RunError
from domainlock.evaluation.gallery import Gallery
from domainlock.locking.dso import Dso
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.pipelines.lock.config import DEMO, DEMO_METHOD
from domainlock.pipelines.open_set.config import CLIENT_DEMO, VENDOR_DEMO
from domainlock.runs.catalogue import RECORDED_CLIENT, RECORDED_DSO, RECORDED_ID, RECORDED_PRINTED_DSO, RECORDED_VENDOR
from domainlock.runs.deleting import delete_runs
from domainlock.runs.run import Run
from domainlock.runs.stored import CONFIG_FILE, open_stored
from domainlock.runs.training_run import TrainingRun

_GALLERY_IMAGES, _MAP_IMAGES = 200, 400
_RECORDS = ("setup.json", "metrics.jsonl", "result.json", "status.json", "called-unknown.json", "answers.csv")
# In float32, so that every machine decides as the recording did.
_PORTABLE: dict[str, Any] = {"mixed_precision": False, "device": "cpu"}
_DSO: dict[str, dict[str, Any]] = {RECORDED_DSO: {}, RECORDED_PRINTED_DSO: Dso.paper_settings}


def record(folder: Path) -> None:
    """Writes those that the folder lacks: the locking demo, a vendor with its client, and two runs of DSO."""
    makers = {RECORDED_ID: _record_lock, RECORDED_VENDOR: _record_open_set, RECORDED_DSO: _record_dso}
    if not (lacking := [make for run_id, make in makers.items() if not (folder / run_id).exists()]):
        raise RunError(f"{folder} has every recording. Delete those that are to be made again.")
    for make in lacking:
        with tempfile.TemporaryDirectory() as name:
            runs = make(Path(name))
            for made in Path(name).iterdir():
                shutil.rmtree(folder / made.name, ignore_errors=True)
                shutil.copytree(made, folder / made.name, ignore=shutil.ignore_patterns("*.lock"))
        delete_runs(runs)


def _record_lock(folder: Path) -> list[Any]:
    lock = api.lock(**DEMO, method=DEMO_METHOD, **_PORTABLE)
    audit, kept = api.audit(lock, device="cpu"), _copy_whole(lock, folder / RECORDED_ID)
    _copy_records(audit, kept.path / "audit", "recorded-audit", model=RECORDED_ID)
    return [lock]


def _record_open_set(folder: Path) -> list[Any]:
    vendor = api.inherit(**VENDOR_DEMO, **_PORTABLE)
    client = api.adapt(vendor, **CLIENT_DEMO, **_PORTABLE)
    kept = _copy_whole(vendor, folder / RECORDED_VENDOR)
    _copy_whole(client, folder / RECORDED_CLIENT, vendor=RECORDED_VENDOR).write(kept.facts())
    return [client, vendor]


def _record_dso(folder: Path) -> list[Any]:
    runs = {run_id: api.lock(**DEMO, method="dso", **_DSO[run_id], **_PORTABLE) for run_id in _DSO}
    for run_id, run in runs.items():
        _copy_records(run, folder / run_id, run_id)
    return list(runs.values())


def _copy_whole(run: TrainingRun, folder: Path, **settings: str) -> Any:
    kept = _copy_records(run, folder, folder.name, **settings)
    for file in (run.model_file, *run.frame_files):
        shutil.copy(file, folder)
    baseline = read_tensors(run.baseline_file)[0]
    write_tensors(kept.baseline_file, {key: t.half() if t.is_floating_point() else t for key, t in baseline.items()})
    whole, rows = Gallery.load(run.gallery_file), slice(_GALLERY_IMAGES)
    Gallery(whole.thumbnails[rows], whole.labels[rows], whole.features[rows], whole.samples).save(kept.gallery_file)
    sample, negatives = run.map_contents()
    # Parents must keep their rows.
    count, first = len(sample.captions), int(negatives.parents.max()) + 1 if negatives and len(negatives.parents) else 0
    others = range(first, count, max(1, math.ceil((count - first) / _MAP_IMAGES)))
    sample.select([*range(first), *others]).save(kept.map_file, compact=True)
    if negatives:
        negatives.save(kept.negatives_file, compact=True)
    return kept


def _copy_records(run: Run, folder: Path, run_id: str, **settings: str) -> Any:
    """`settings` replace those that hold paths of this machine."""
    folder.mkdir()
    for name in filter(lambda name: (run.path / name).exists(), _RECORDS):
        shutil.copy(run.path / name, folder)
    header = json.loads((run.path / CONFIG_FILE).read_bytes())
    header |= {"id": run_id, "settings": header["settings"] | settings}
    (folder / CONFIG_FILE).write_text(json.dumps(header, indent=2), encoding="utf-8")
    return open_stored(folder)
