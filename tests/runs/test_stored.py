"""What an earlier release stored still opens. Each zip holds a run, some images, and its decisions on them."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import domainlock
from domainlock.data.dataset import Dataset
from domainlock.data.domain import load_domain
from domainlock.data.splits import Splitter, load_splits
from domainlock.pipelines.map.film import Frame
from domainlock.runs.stored import open_stored


@pytest.fixture(params=sorted((Path(__file__).parents[1] / "stored").glob("format-*.zip")), ids=lambda path: path.stem)
def run(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return open_stored(tmp_path / "lock")


def test_the_split_of_a_format_2_run_is_found_again_to_resume_or_audit_it():
    stored_by_version_0_2 = "000ab2df69052c99392d5e24146d089203950074ee8829f3a97e57b6be4d45af"
    source, other = (load_domain(name, name, 32) for name in ("mnist-5k", "photo-digits"))
    assert Dataset.build([source], [other], Splitter(0, by_group=False)).fingerprint == stored_by_version_0_2


def test_a_stored_run_opens_whole_and_decides_as_it_did(run, tmp_path):
    expected = json.loads((tmp_path / "decisions.json").read_text())
    if run.header["format"] < 4:  # Their reasons were guesses, and are no longer given.
        expected = [{key: row[key] for key in row.keys() - {"reason"}} for row in expected]
    for stored in (run, domainlock.export(run, tmp_path / "exported.safetensors")):
        found = domainlock.load(stored, device="cpu").check(tmp_path / "images")
        assert [{key: asdict(decision)[key] for key in expected[0]} for decision in found] == expected
    if audit := run.audit:
        assert len(audit.result.table()) == len(audit.points) > 0
    assert run.setup.drops_at(run.points[-1]).model_dump().items() < run.result.network.model_dump().items()
    assert run.config.split_by_group == run.config.balance_classes == bool(load_splits(run.split_file))
    explainer = run.explainer()
    assert all(sample.neighbours for sample in explainer.explain_samples(["grey", "amber"], 4))
    feature_map = run.feature_map(explainer)
    assert feature_map.view("before", feature_map.recipe).rows()
    if run.header["format"] >= 5:
        assert feature_map.recipe.kind == "restyle" and len(list(map(Frame.load, run.frame_files))) == 12
