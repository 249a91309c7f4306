import shutil

import pytest

import domainlock
from tests.helpers import make_domain, same_model


def test_the_last_live_point_shows_the_final_figures(locked_run):
    assert locked_run.setup.outcome_at(locked_run.points[-1]) == locked_run.result.network


def test_a_seed_repeats_exactly_and_unauthorized_labels_change_nothing(locked_run, grey, amber, quick, tmp_path):
    for index, file in enumerate(amber.rglob("*.png")):
        shutil.copy(file, tmp_path / f"{index}.png")
    flat = domainlock.lock(grey, tmp_path, method="tdso", **quick)
    assert same_model(flat, locked_run)
    assert not flat.result.domains[1].labelled
    assert flat.result.network.verdict == "locked"
    assert not same_model(domainlock.lock(grey, amber, method="tdso", seed=1, **quick), locked_run)


def test_a_domain_to_evaluate_on_is_never_trained_on(locked_run, grey, amber, quick, tmp_path):
    run = domainlock.lock(grey, amber, evaluate_on=make_domain(tmp_path / "blue", "blue"), method="tdso", **quick)
    assert same_model(run, locked_run)
    assert [score.seen for score in run.result.domains] == [False, True, False]


def test_dso_sees_only_its_sources_and_reports_its_weights(grey, amber, quick, tmp_path):
    sources = [grey, make_domain(tmp_path / "blue", "blue")]
    run, alone = domainlock.lock(sources, amber, method="dso", **quick), domainlock.lock(sources, method="dso", **quick)
    assert same_model(run, alone)
    assert alone.result.network.verdict == "untested"
    assert sum(run.sample_weights.weights) == pytest.approx(1, abs=1e-4)
    assert set(run.sample_weights.labels) <= set(run.setup.classes)


def test_no_lock_is_not_called_locked(grey, amber, quick):
    run = domainlock.lock(grey, amber, method="supervised", **quick)
    outcome = run.result.network
    assert run.locked_layers is None
    assert (outcome.verdict, outcome.drop_on_authorized, outcome.drop_on_unauthorized) == ("not locked", 0, 0)


def test_a_lock_that_ruins_the_network_is_called_collapsed(grey, quick, tmp_path):
    twin = make_domain(tmp_path / "twin", "grey", seed=1)
    assert domainlock.lock(grey, twin, method="tdso", strength=20, **quick).result.network.verdict == "collapsed"


def test_few_images_raise_the_refusal_rate_and_still_refuse(amber, quick, tmp_path):
    run = domainlock.lock(make_domain(tmp_path / "few", per_class=20), method="supervised", **quick)
    assert run.result.refusal_rate == 1 / (9 + 1)
    assert "10%" in run.result.rate_warning
    assert {found.decision for found in domainlock.check(run, amber)} == {"unauthorized"}


def test_a_frozen_backbone_locks_and_its_features_are_computed_once(grey, amber, quick, home):
    settings = quick | {"method": "tdso", "backbone": "resnet18", "frozen": True, "image_size": 48}
    run = domainlock.lock(grey, amber, **settings)
    assert run.result.network.verdict == "locked"
    assert sum(found.label == "spot" for found in domainlock.check(run, grey / "spot")) > 108
    cached = {file: file.stat().st_ino for file in (home / "cache" / "features").iterdir()}
    domainlock.lock(grey, amber, seed=1, **settings)
    assert cached == {file: file.stat().st_ino for file in (home / "cache" / "features").iterdir()}


@pytest.mark.parametrize(("method", "weights"), [("ntl", {"distance_weight": 10}), ("cuti", {})])
def test_a_baseline_with_target_labels_lowers_accuracy_there_and_says_when_it_has_none(
    method, weights, grey, amber, quick, tmp_path
):
    outcome = domainlock.lock(grey, amber, method=method, loss_weight=0.5, **weights, **quick).result.network
    assert outcome.drop_on_authorized <= 0.05
    assert outcome.drop_on_unauthorized >= 0.3
    with pytest.raises(domainlock.DomainLockError, match=f"{method} needs labels"):
        domainlock.lock(grey, make_domain(tmp_path, "amber", 5, ("other", "classes")), method=method, **quick)


def test_gntl_sees_only_its_source(grey, amber, quick):
    settings = quick | {"method": "gntl", "gan_steps": 2, "steps": 10}
    run = domainlock.lock(grey, amber, **settings)
    assert same_model(run, domainlock.lock(grey, **settings))
    assert run.points[0].losses["lock"] < 0
