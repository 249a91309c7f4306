import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

import domainlock
from domainlock.pipelines.lock.config import DEMO, DEMO_METHOD
from tests.helpers import encoded, make_domain, same_model, trained


def refused(run, images):
    return np.mean([found.decision == "unauthorized" for found in domainlock.check(run, images)])


@pytest.fixture(scope="module")
def demo():
    return trained(**DEMO, method=DEMO_METHOD, progress=False)


@pytest.fixture(scope="module")
def frozen(grey, amber, quick):
    return trained(grey, amber, backbone="resnet18", frozen=True, image_size=48, **quick)


def test_the_demo_locks(demo):
    result = demo.result
    assert result.network.verdict == result.with_guard.verdict == "locked"
    assert result.network.drop_on_authorized <= 0.03
    assert result.network.drop_on_unauthorized >= 0.4
    assert 1 - result.domains[0].accepted == pytest.approx(0.02, abs=0.02)


def test_the_model_is_the_same_whichever_unauthorized_domains_are_listed(sealed_run, grey, quick, tmp_path):
    # One of them shares images with the source, and another has a class of its own.
    others = [make_domain(tmp_path / "twin", "grey"), make_domain(tmp_path / "blue", "blue", classes=("spot", "new"))]
    for unauthorized in ([], others):
        run = trained(grey, unauthorized, **quick)
        assert same_model(run, sealed_run)


def test_the_network_refuses_by_itself_at_the_chosen_rate(sealed_run, amber, tmp_path):
    explainer = sealed_run.explainer()
    shut_out = explainer.explain([amber])
    assert {found.locked_answer for found in shut_out} == {"(refuses)"}
    assert "(refuses)" not in {found.unlocked_answer for found in shut_out}
    assert sealed_run.result.domains[1].network == pytest.approx(1 / 3)
    fresh = explainer.explain([make_domain(tmp_path, per_class=100, seed=9)])
    assert np.mean([found.locked_answer == "(refuses)" for found in fresh]) < 0.1


def test_the_live_chart_counts_the_networks_refusals(sealed_run):
    assert sealed_run.points[-2].network[1] == pytest.approx(1 / 3)
    assert sealed_run.points[-2].network[0] > 0.85


@pytest.mark.parametrize("name", ["demo", "sealed_run", "frozen"])
def test_blanks_noise_and_unrelated_pictures_are_refused(name, request):
    blanks = [Image.new("RGB", (40, 40), colour) for colour in ("black", "white", "grey", "teal")]
    noise = list(np.random.default_rng(0).integers(0, 256, (4, 40, 40, 3), np.uint8))
    assert refused(request.getfixturevalue(name), blanks + noise + load_sample_images().images) == 1


def test_a_frozen_seal_locks_in_its_head_and_does_not_mind_a_file_saved_again(frozen, tmp_path):
    assert frozen.result.network.verdict == frozen.result.with_guard.verdict == "locked"
    assert "keeps its weights" in frozen.locked_layers
    images = [Image.open(file).copy() for file in make_domain(tmp_path, per_class=50, seed=9).rglob("*.png")]
    usual = refused(frozen, images)
    assert refused(frozen, [encoded(image, "JPEG", quality=85) for image in images]) <= usual + 0.05
    assert refused(frozen, [image.resize((48, 48)) for image in images]) <= usual + 0.05


def test_the_targeted_seal_needs_no_labels_and_marks_what_it_saw(grey, amber, quick, tmp_path):
    (tmp_path / "flat").mkdir()
    for index, file in enumerate(amber.rglob("*.png")):
        (tmp_path / "flat" / f"{index}.png").write_bytes(file.read_bytes())
    blue = make_domain(tmp_path / "blue", "blue")
    run = trained(grey, amber, evaluate_on=blue, method="seal-targeted", **quick)
    assert [row["Role"] for row in run.result.table()[1:]] == ["unauthorized, seen", "unauthorized, unseen"]
    assert run.result.domains[1].network == pytest.approx(1 / 3)
    assert same_model(run, trained(grey, tmp_path / "flat", method="seal-targeted", **quick))
