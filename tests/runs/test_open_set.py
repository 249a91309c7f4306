import csv
import shutil
from collections import Counter

import pytest
import torch

import domainlock
from domainlock.data import builtin
from domainlock.errors import RunError
from domainlock.models.tensor_file import read_tensors
from domainlock.pipelines.map.feature_map import NegativeRecipe
from tests.helpers import in_this_process, make_domain, until
from tests.runs.test_locking import same_model

QUIET = {"device": "cpu", "progress": False}
SMALL_VENDOR = {"known": ["across", "down"], "steps": 60, "negative_steps": 100, "negative_count": 500} | QUIET


def test_the_demo_finds_the_unknown_digits(vendor_run, client_run):
    assert vendor_run.result.after.os_star > 0.95
    assert client_run.result.after.hos > max(0.7, client_run.result.before.hos + 0.3)
    with client_run.answers_file.open(encoding="utf-8-sig") as file:
        answers = Counter(row["answer"] for row in csv.DictReader(file))
    assert answers["unknown"] / 3000 == pytest.approx(client_run.result.after.called_unknown)


def test_a_vendor_calls_digits_that_it_never_saw_unknown(vendor_run):
    digits = builtin.load("mnist-5k")
    decisions = Counter(found.decision for found in domainlock.check(vendor_run, digits.images[digits.labels > 5]))
    assert decisions["unknown"] > max(500, decisions["unauthorized"])
    assert vendor_run.result.after.called_unknown == pytest.approx(0.02, abs=0.02)


@in_this_process()
def test_the_papers_method_improves_on_its_vendor(vendor_run):
    result = domainlock.adapt(vendor_run, "printed-digits", method="inheritune", augmented_copies=1, **QUIET).result
    assert result.after.hos > result.before.hos + 0.2


def test_an_adapted_model_tells_known_unknown_and_unauthorized_apart(client_run):
    model, printed = domainlock.load(client_run), builtin.load("printed-digits")
    assert Counter(found.label for found in model.check(printed.images[printed.labels == 3]))["3"] > 270
    sixes = model.check(printed.images[printed.labels == 6])
    assert sum(found.decision == "unknown" and found.label is None for found in sixes) > 150
    photos = model.check(builtin.load("photo-digits").images[::50])
    assert sum(found.decision == "unauthorized" for found in photos) > 90


@pytest.mark.parametrize("method", ["regroup", "inheritune"])
@in_this_process()
def test_a_client_needs_only_the_model_file_and_unlabelled_images(method, amber, tmp_path):
    source = make_domain(tmp_path / "source")
    vendor = domainlock.inherit(source, out=tmp_path / "vendor", **SMALL_VENDOR)
    file = shutil.copy(vendor.model_file, tmp_path)
    shutil.rmtree(source)
    shutil.rmtree(vendor.path)
    for tensor in read_tensors(tmp_path / "model.safetensors")[0].values():
        assert tensor.dtype != torch.uint8 and not {52, 80} & set(tensor.shape)  # The source's images.

    (tmp_path / "flat").mkdir()
    for index, image in enumerate(amber.rglob("*.png")):
        shutil.copy(image, tmp_path / "flat" / f"{index}.png")
    flat, labelled = (
        domainlock.adapt(file, target, method=method, steps=30, **QUIET) for target in (tmp_path / "flat", amber)
    )
    assert same_model(flat, labelled)
    assert flat.result.after.os is None and labelled.result.after.os_star > 0.8


@pytest.mark.slow
def test_a_vendor_stopped_in_its_second_stage_resumes_to_the_same_model(grey):
    run = domainlock.inherit(grey, wait=False, **SMALL_VENDOR)
    until(lambda: any(point.step > 60 for point in run.points))
    run.stop()
    assert run.wait().state == "stopped"
    unbroken = domainlock.inherit(grey, **SMALL_VENDOR)
    assert same_model(domainlock.resume(run, progress=False), unbroken)
    assert [point.step for point in run.points] == [point.step for point in unbroken.points]


@pytest.mark.slow
def test_a_stopped_client_outlives_its_vendor(vendor_run, client_run, tmp_path):
    vendor = shutil.copytree(vendor_run, tmp_path / "vendor")
    run = domainlock.adapt(vendor, "printed-digits", wait=False, **QUIET)
    until(lambda: run.points)
    run.stop()
    assert run.wait().state == "stopped"
    shutil.rmtree(vendor)
    assert same_model(domainlock.resume(run, progress=False), client_run)


@in_this_process()
def test_a_frozen_vendor_keeps_its_backbone(grey):
    settings = {
        "backbone": "resnet18",
        "frozen": True,
        "image_size": 48,
        "augmented_copies": 1,
        "negatives": "suppress",
    }
    first, second = (domainlock.inherit(grey, seed=seed, negative_count=500, **settings, **QUIET) for seed in (0, 1))
    assert first.result.after.os_star > 0.9
    weights = [read_tensors(run.model_file)[0]["network.backbone.body.conv1.weight"] for run in (first, second)]
    assert torch.equal(*weights)


@in_this_process()
def test_vendors_are_ranked_by_how_well_they_suit_the_target(vendor_run, grey, tmp_path):
    shapes, bars = domainlock.inherit(grey, **SMALL_VENDOR), make_domain(tmp_path, classes=["across", "down"], seed=3)
    assert [vendor for vendor, _ in domainlock.rank([vendor_run, shapes], bars)] == [shapes, vendor_run]


@in_this_process()
def test_a_wrong_vendor_or_target_gets_a_clear_error(locked_run, vendor_run, client_run, tmp_path):
    tiny = make_domain(tmp_path / "tiny", per_class=1)
    (tmp_path / "empty").mkdir()
    for vendor, target, cause in [
        (locked_run, "mnist-5k", "not a vendor's"),
        (locked_run.model_file, "mnist-5k", "is a locked model"),
        (client_run.model_file, "mnist-5k", "already adapted"),
        (vendor_run, tmp_path / "empty", "holds no files"),
        (vendor_run, tiny, "too few"),
    ]:
        with pytest.raises(RunError, match=cause):
            domainlock.adapt(vendor, target, **QUIET)
    lopsided = make_domain(make_domain(tmp_path / "lopsided", classes=["down"]), per_class=1, classes=["spot"])
    with pytest.raises(RunError, match="spot has fewer than two"):
        domainlock.inherit(lopsided, **QUIET)
    with pytest.raises(RunError, match="Only one class"):
        domainlock.inherit(make_domain(tmp_path / "one", classes=["spot"]), **QUIET)


@pytest.mark.parametrize("kind", ["locked_run", "vendor_run", "client_run"])
def test_a_maps_negatives_come_from_their_parents_and_move_while_images_hold_still(kind, request):
    run = request.getfixturevalue(kind)
    feature_map = run.feature_map(run.explainer())
    images = len(feature_map.sample.captions)
    view, other = (feature_map.view("after", recipe) for recipe in (feature_map.recipe, NegativeRecipe("splice", 60)))
    assert torch.equal(view.coordinates[:images], other.coordinates[:images])
    assert not torch.allclose(view.coordinates[images:], other.coordinates[images:], atol=0.05)
    assert not torch.equal(view.embedding, feature_map.view("before", feature_map.recipe).embedding)
    assert feature_map.is_illustration(feature_map.recipe) == (kind != "vendor_run")

    assert set(feature_map.view("before", feature_map.recipe).decisions) <= {"answered", "unknown"}
    assert "authorized" in view.decisions[:images] and "authorized" not in view.decisions[images:]
    assert min(row["cluster"] for row in view.rows()[images:]) == 1

    family = feature_map.ancestry(view, images + 3, feature_map.recipe)
    assert sum(family.changed) == 19  # 15% of 128.
    assert len({view.captions[parent].label for parent in family.parents}) == 2
    assert sum(negative != first for negative, first in zip(family.negative, family.first, strict=True)) in range(1, 20)
    assert family.negative[:5] == family.second[:5]
