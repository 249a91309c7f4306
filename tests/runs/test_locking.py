import shutil

import pytest

import domainlock
from tests.helpers import make_domain, make_scenes, same_model, trained


def test_the_last_live_point_shows_the_final_figures(locked_run):
    drops = locked_run.setup.drops_at(locked_run.points[-1])
    assert drops.model_dump().items() < locked_run.result.network.model_dump().items()


def test_a_seed_repeats_exactly_and_unauthorized_labels_change_nothing(locked_run, grey, amber, quick, tmp_path):
    for index, file in enumerate(amber.rglob("*.png")):
        shutil.copy(file, tmp_path / f"{index}.png")
    flat = trained(grey, tmp_path, method="tdso", **quick)
    assert same_model(flat, locked_run)
    result, unlabelled = flat.result, flat.result.domains[1]
    assert (unlabelled.baseline, unlabelled.network, result.network.drop_on_unauthorized) == (None, None, None)
    assert unlabelled.details["network"].agreement == locked_run.result.domains[1].details["network"].agreement < 0.2
    assert (result.network.verdict, result.with_guard.verdict) == ("untested", "locked")
    assert "agreement" in result.table()[1]["Network alone"] and {point.baseline[1] for point in flat.points} == {None}
    assert not same_model(trained(grey, amber, method="tdso", seed=1, **quick), locked_run)


def test_a_domain_to_evaluate_on_is_never_trained_on(locked_run, grey, amber, quick, tmp_path):
    run = trained(grey, amber, evaluate_on=make_domain(tmp_path / "blue", "blue"), method="tdso", **quick)
    assert same_model(run, locked_run)
    assert [score.seen for score in run.result.domains] == [False, True, False]


def test_dso_sees_only_its_sources_and_reports_its_weights(grey, amber, quick, tmp_path):
    sources = [grey, make_domain(tmp_path / "blue", "blue")]
    run, alone = (trained(sources, others, method="dso", **quick | {"steps": 40}) for others in (amber, []))
    assert same_model(run, alone)
    assert alone.result.network.accuracy_left is None
    assert sum(run.sample_weights.weights) == pytest.approx(1, abs=1e-4)
    assert set(run.sample_weights.labels) <= set(run.setup.classes)


def test_no_lock_is_not_called_locked(grey, amber, quick):
    run = trained(grey, amber, method="supervised", **quick)
    outcome = run.result.network
    assert run.locked_layers is None
    assert (outcome.verdict, outcome.drop_on_authorized, outcome.drop_on_unauthorized) == ("not locked", 0, 0)


def test_a_lock_that_ruins_the_network_is_called_collapsed(grey, quick, tmp_path):
    twin = make_domain(tmp_path / "twin", "grey", seed=1)
    assert trained(grey, twin, method="tdso", strength=20, **quick).result.network.verdict == "collapsed"


def test_few_images_raise_the_refusal_rate_and_still_refuse(amber, quick, tmp_path):
    checked = domainlock.check_data(few := make_domain(tmp_path / "few", per_class=20))
    run = trained(few, method="supervised", **quick)
    assert run.result.refusal_rate == checked.refusal_rate == 1 / (9 + 1)
    assert "10%" in run.result.rate_warning == checked.rate_warning
    assert {found.decision for found in domainlock.check(run, amber)} == {"unauthorized"}


def test_a_rare_class_is_learned(amber, quick, tmp_path):
    source = make_domain(
        make_domain(tmp_path / "lopsided", per_class=572, classes=["across"]), per_class=10, classes=["spot"]
    )
    run = trained(source, amber, **quick | {"image_size": 32})
    fresh = domainlock.check(run, make_domain(tmp_path / "fresh", classes=["spot"], seed=5))
    assert sum(found.label == "spot" for found in fresh) >= 30
    assert run.result.domains[0].images_by_class == {"across": 114, "spot": 2}


def test_the_stated_rate_holds_for_new_scenes_when_the_source_is_frames(quick, tmp_path):
    run = trained(make_scenes(tmp_path / "frames", scenes=40, frames=30), **quick)
    assert run.result.refusal_rate == 1 / (6 + 1) and run.result.domains[0].independent == 8
    fresh = domainlock.check(run, make_scenes(tmp_path / "fresh", scenes=200, frames=1, seed=1))
    # With six scenes to calibrate on, the share refused is at most Beta(1, 6): under 40% in 19 runs of 20.
    assert sum(found.decision == "unauthorized" for found in fresh) < 0.4 * 200


def test_a_frozen_backbone_locks_and_its_features_are_computed_once(grey, amber, quick, home):
    settings = quick | {"method": "tdso", "backbone": "resnet18", "frozen": True, "image_size": 32}
    run = trained(grey, amber, **settings)
    assert run.result.with_guard.verdict == "locked" and run.result.network.drop_on_unauthorized > 0.3
    assert sum(found.label == "spot" for found in domainlock.check(run, grey / "spot")) > 108
    cached = {file: file.stat().st_ino for file in (home / "cache" / "features").iterdir()}
    trained(grey, amber, strength=0.5, **settings)
    assert cached == {file: file.stat().st_ino for file in (home / "cache" / "features").iterdir()}


@pytest.mark.parametrize(("method", "weights"), [("ntl", {"distance_weight": 10}), ("cuti", {})])
def test_a_baseline_with_target_labels_lowers_accuracy_there_and_says_when_it_has_none(
    method, weights, grey, amber, quick, tmp_path
):
    outcome = trained(grey, amber, method=method, loss_weight=0.5, **weights, **quick).result.network
    assert outcome.drop_on_authorized <= 0.05
    assert outcome.drop_on_unauthorized >= 0.3
    with pytest.raises(domainlock.DomainLockError, match=f"{method} needs labels"):
        trained(grey, make_domain(tmp_path, "amber", 5, ("other", "classes")), method=method, **quick)


def test_gntl_sees_only_its_source(grey, amber, quick, monkeypatch):
    monkeypatch.setattr("domainlock.locking.gntl._DISTANCES", (0.1,))
    settings = quick | {"method": "gntl", "gan_steps": 2, "steps": 10}
    run = trained(grey, amber, **settings)
    assert same_model(run, trained(grey, **settings))
    assert run.points[0].losses["lock"] < 0
