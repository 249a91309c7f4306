"""What an earlier release stored still opens. Each zip holds a run, some images, and its decisions on them."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import domainlock
from domainlock.runs.examiner import Examiner
from domainlock.runs.kinds import open_run
from domainlock.runs.maps.run_map import RunMap


@pytest.mark.parametrize("archive", sorted((Path(__file__).parents[1] / "stored").glob("*.zip")), ids=lambda p: p.stem)
def test_a_stored_run_opens_whole_and_decides_as_it_did(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    run = open_run(tmp_path / "lock")
    expected = json.loads((tmp_path / "decisions.json").read_text())
    found = domainlock.load(run, device="cpu").check(tmp_path / "images")
    assert [{key: asdict(decision)[key] for key in expected[0]} for decision in found] == expected
    assert run.setup.drops_at(run.points[-1]).model_dump().items() < run.result.network.model_dump().items()
    assert run.config.method.title
    examiner = Examiner(run)
    assert all(sample.neighbours for sample in examiner.examine_samples(["grey", "amber"], 4))
    run_map = RunMap(run, examiner)
    assert run_map.view("before", run_map.recipe, umap=False).rows()
