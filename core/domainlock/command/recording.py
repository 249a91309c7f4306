"""Making the finished runs that come with the app. They are cut down, to keep the package small."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from domainlock import api
from domainlock.errors import RunError
from domainlock.evaluation.gallery import Gallery
from domainlock.locking.dso import Dso
from domainlock.pipelines.lock.config import DEMO, DEMO_METHOD
from domainlock.pipelines.map.sample import MapSample
from domainlock.pipelines.open_set.config import CLIENT_DEMO, VENDOR_DEMO
from domainlock.runs.catalogue import RECORDED_CLIENT, RECORDED_DSO, RECORDED_ID, RECORDED_PRINTED_DSO
from domainlock.runs.deleting import delete_runs
from domainlock.runs.map_job import make_umap
from domainlock.runs.run import Run
from domainlock.runs.stored import CONFIG_FILE, open_stored

_GALLERY_IMAGES, _MAP_IMAGES = 600, 400
_RECORDS = ("setup.json", "metrics.jsonl", "result.json", "status.json", "called-unknown.json")
# In float32, so that every machine decides as the recording did.
_PORTABLE: dict[str, Any] = {"mixed_precision": False, "device": "cpu"}
_DSO: dict[str, dict[str, Any]] = {RECORDED_DSO: {}, RECORDED_PRINTED_DSO: Dso.paper_settings}


def record(folder: Path) -> None:
    """Writes the locking demo with its audit and map, and the records alone of two runs of DSO and of a client."""
    if taken := [name for name in (RECORDED_ID, RECORDED_CLIENT, *_DSO) if (folder / name).exists()]:
        raise RunError(f"{folder / taken[0]} exists. Delete it first.")
    lock = api.lock(**DEMO, method=DEMO_METHOD, **_PORTABLE)
    audit, vendor = api.audit(lock, device="cpu"), api.inherit(**VENDOR_DEMO, **_PORTABLE)
    client = api.adapt(vendor, **CLIENT_DEMO, **_PORTABLE)
    others = {run_id: api.lock(**DEMO, method="dso", steps=600, **_DSO[run_id], **_PORTABLE) for run_id in _DSO}
    with tempfile.TemporaryDirectory() as name:
        for run_id, run in others.items():
            _copy_records(run, Path(name, run_id), run_id)
        kept = _copy_records(lock, Path(name, RECORDED_ID), RECORDED_ID)
        _copy_records(audit, kept.path / "audit", "recorded-audit", model=RECORDED_ID)
        _copy_records(client, Path(name, RECORDED_CLIENT), RECORDED_CLIENT, vendor="recorded-vendor")
        for file in (lock.model_file, lock.baseline_file):
            shutil.copy(file, kept.path)
        whole, rows = Gallery.load(lock.gallery_file), slice(_GALLERY_IMAGES)
        Gallery(whole.thumbnails[rows], whole.labels[rows], whole.features[rows], whole.samples).save(kept.gallery_file)
        MapSample.load(lock.map_file).thinned(_MAP_IMAGES).save(kept.map_file, compact=True)
        make_umap(kept)
        for made in Path(name).iterdir():
            shutil.copytree(made, folder / made.name, ignore=shutil.ignore_patterns("*.lock"))
    delete_runs([lock, vendor, client, *others.values()])


def _copy_records(run: Run, folder: Path, run_id: str, **settings: str) -> Any:
    """`settings` replace those that hold paths of this machine."""
    folder.mkdir()
    for name in filter(lambda name: (run.path / name).exists(), _RECORDS):
        shutil.copy(run.path / name, folder)
    header = json.loads((run.path / CONFIG_FILE).read_bytes())
    header |= {"id": run_id, "settings": header["settings"] | settings}
    (folder / CONFIG_FILE).write_text(json.dumps(header, indent=2), encoding="utf-8")
    return open_stored(folder)
