import shutil

import pytest
import torch

import domainlock
from domainlock.models.tensor_file import read_tensors
from domainlock.runs.lock.config import DEMO
from tests.helpers import make_domain


def same_model(first, second):
    ours, theirs = (read_tensors(run.model_file)[0] for run in (first, second))
    return ours.keys() == theirs.keys() and all(torch.equal(ours[name], theirs[name]) for name in ours)


def test_the_demo_locks():
    result = domainlock.lock(**DEMO, progress=False).result
    assert result.network.verdict == result.with_guard.verdict == "locked"
    assert result.network.drop_on_authorized <= 0.03
    assert result.network.drop_on_unauthorized >= 0.4
    assert 1 - result.domains[0].accepted == pytest.approx(0.02, abs=0.02)


def test_the_last_live_point_shows_the_final_figures(locked_run):
    assert locked_run.setup.outcome_at(locked_run.points[-1]) == locked_run.result.network


def test_a_seed_repeats_exactly_and_unauthorized_labels_change_nothing(locked_run, grey, amber, quick, tmp_path):
    for index, file in enumerate(amber.rglob("*.png")):
        shutil.copy(file, tmp_path / f"{index}.png")
    flat = domainlock.lock(grey, tmp_path, **quick)
    assert same_model(flat, locked_run)
    assert not flat.result.domains[1].labelled
    assert flat.result.network.verdict == "locked"
    assert not same_model(domainlock.lock(grey, amber, seed=1, **quick), locked_run)


def test_a_domain_to_evaluate_on_is_never_trained_on(locked_run, grey, amber, quick, tmp_path):
    run = domainlock.lock(grey, amber, evaluate_on=make_domain(tmp_path / "blue", "blue"), **quick)
    assert same_model(run, locked_run)
    assert [score.seen for score in run.result.domains] == [False, True, False]


def test_dso_sees_only_its_sources_and_reports_its_weights(grey, amber, quick, tmp_path):
    sources = [grey, make_domain(tmp_path / "blue", "blue")]
    run, alone = domainlock.lock(sources, amber, method="dso", **quick), domainlock.lock(sources, **quick)
    assert same_model(run, alone)
    assert alone.result.network.verdict == "untested"
    assert sum(run.sample_weights.weights) == pytest.approx(1, abs=1e-4)
    assert set(run.sample_weights.labels) <= set(run.setup.classes)


def test_no_lock_is_not_called_locked(grey, amber, quick):
    outcome = domainlock.lock(grey, amber, method="supervised", **quick).result.network
    assert (outcome.verdict, outcome.drop_on_authorized, outcome.drop_on_unauthorized) == ("not locked", 0, 0)


def test_a_lock_that_ruins_the_network_is_called_collapsed(grey, quick, tmp_path):
    twin = make_domain(tmp_path / "twin", "grey", seed=1)
    assert domainlock.lock(grey, twin, strength=20, **quick).result.network.verdict == "collapsed"


def test_few_images_raise_the_refusal_rate_and_still_refuse(amber, quick, tmp_path):
    run = domainlock.lock(make_domain(tmp_path / "few", per_class=20), method="supervised", **quick)
    assert run.result.refusal_rate == 1 / (9 + 1)
    assert "10%" in run.result.rate_warning
    assert {found.decision for found in domainlock.check(run, amber)} == {"unauthorized"}


def test_a_frozen_backbone_locks_and_its_features_are_computed_once(grey, amber, quick, home):
    settings = quick | {"backbone": "resnet18", "frozen": True, "image_size": 48}
    run = domainlock.lock(grey, amber, **settings)
    assert run.result.network.verdict == "locked"
    assert sum(found.label == "spot" for found in domainlock.check(run, grey / "spot")) > 108
    cached = {file: file.stat().st_mtime_ns for file in (home / "cache" / "features").iterdir()}
    domainlock.lock(grey, amber, seed=1, **settings)
    assert cached == {file: file.stat().st_mtime_ns for file in (home / "cache" / "features").iterdir()}
