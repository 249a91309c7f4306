import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance
from sklearn.datasets import load_sample_images

import domainlock
from domainlock.locking.dso import Dso
from domainlock.pipelines.lock.config import DEMO, DEMO_METHOD, LockConfig
from domainlock.runs.catalogue import RECORDED_DSO, RECORDED_PRINTED_DSO, recorded_run
from domainlock.runs.exporting import carded_model
from tests.helpers import encoded, make_domain, same_model, trained


def refused(run, images):
    return np.mean([found.decision == "unauthorized" for found in domainlock.check(run, images)])


@pytest.fixture(scope="module")
def demo():
    return recorded_run()


@pytest.fixture(scope="module")
def frozen(grey, amber):
    return trained(grey, amber, backbone="resnet18", frozen=True, image_size=32, steps=300, device="cpu")


def test_the_recorded_demo_has_todays_settings_and_locks(demo):
    assert demo.config.method == LockConfig.from_settings(DEMO | {"method": DEMO_METHOD}).method
    result = demo.result
    assert result.network.verdict == result.with_guard.verdict == "locked"
    assert result.network.drop_on_authorized <= 0.03
    assert result.network.drop_on_unauthorized >= 0.4
    assert result.domains[0].accepted > 0.97 and max(score.refused for score in result.honest) < 0.07
    later = demo.points[len(demo.points) // 5 :]
    assert max(point.baseline[0] - point.network[0] for point in later) < 0.1


def test_the_model_is_the_same_whichever_unauthorized_domains_are_listed(grey, quick, tmp_path):
    # One of them shares images with the source, and another has a class of its own.
    others = [make_domain(tmp_path / "twin", "grey"), make_domain(tmp_path / "blue", "blue", classes=("spot", "new"))]
    assert same_model(*(trained(grey, unauthorized, **quick | {"steps": 30}) for unauthorized in ([], others)))


@pytest.mark.parametrize("name", ["sealed_run", "frozen"])
def test_the_lock_is_in_the_class_outputs(name, request, grey, amber):
    run = request.getfixturevalue(name)
    model = domainlock.load(run, device="cpu")
    model.calibration += 1e6
    assert run.result.domains[1].baseline > 0.8
    for folder, least, most in ((grey, 0.9, 1), (amber, 0, 0.45)):
        files = sorted(folder.rglob("*.png"))
        labels = [found.label for found in model.check(files)]
        assert least <= np.mean([label == file.parent.name for label, file in zip(labels, files, strict=True)]) <= most
    pixels = torch.tensor(np.stack([found.pixels for found in run.explainer().explain(files[:9])]))
    answers = model.classifier(pixels.permute(0, 3, 1, 2) / 255).argmax(1)
    assert [model.classes[answer] for answer in answers] == labels[:9]


def test_a_run_reports_the_honest_refusals_that_a_customer_would_meet(sealed_run, tmp_path):
    images = [Image.open(file).copy() for file in make_domain(tmp_path, per_class=100, seed=9).rglob("*.png")]
    darker = sealed_run.result.honest[0]
    met = refused(sealed_run, [ImageEnhance.Brightness(image).enhance(0.75) for image in images])
    assert darker.change == "25% darker" and darker.interval[0] <= met <= min(0.08, darker.interval[1])
    assert "Change: 25% darker." in carded_model(sealed_run).card


def test_a_strict_lock_refuses_what_the_default_tolerates(sealed_run, grey, quick, tmp_path):
    files = make_domain(tmp_path, per_class=20, seed=9).rglob("*.png")
    darker = [ImageEnhance.Brightness(Image.open(file)).enhance(0.78) for file in files]
    assert refused(trained(grey, tolerance="strict", **quick), darker) > 0.5 > 0.1 > refused(sealed_run, darker)


def test_dso_locks_by_default(grey, amber, thorough):
    outcome = trained(grey, amber, method="dso", **thorough | {"image_size": 16}).result.network
    assert outcome.accuracy_left < 0.4 and outcome.authorized_accuracy > 0.9


def test_the_tours_claim_about_dso_holds_in_its_recordings():
    printed, default = (recorded_run(name) for name in (RECORDED_PRINTED_DSO, RECORDED_DSO))
    assert (printed.config.method, default.config.method) == (Dso(**Dso.paper_settings), Dso())
    assert printed.result.network.drop_on_unauthorized < 0.05 and default.result.network.drop_on_unauthorized > 0.3


@pytest.mark.parametrize("name", ["demo", "sealed_run", "frozen"])
def test_blanks_noise_and_unrelated_pictures_are_refused(name, request):
    blanks = [Image.new("RGB", (40, 40), colour) for colour in ("black", "white", "grey", "teal")]
    noise = list(np.random.default_rng(0).integers(0, 256, (4, 40, 40, 3), np.uint8))
    assert refused(request.getfixturevalue(name), blanks + noise + load_sample_images().images) == 1


def test_a_frozen_seal_locks_in_its_head_and_does_not_mind_a_file_saved_again(frozen, tmp_path):
    assert frozen.result.with_guard.verdict == "locked"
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
    assert run.result.domains[1].network == pytest.approx(1 / 3, abs=0.15)
    assert same_model(run, trained(grey, tmp_path / "flat", method="seal-targeted", **quick))
