import csv
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch

import domainlock
from domainlock.data import builtin
from domainlock.errors import RunError
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.runs.catalogue import recorded_run
from tests.helpers import in_this_process, make_domain, until
from tests.runs.test_locking import same_model

QUIET = {"device": "cpu", "progress": False}
SMALL_VENDOR = {"known": ["across", "down"], "steps": 60, "negative_steps": 100, "negative_count": 500} | QUIET


def test_the_demo_finds_the_unknown_digits(vendor_run, client_run):
    assert vendor_run.result.after.os_star > 0.95
    assert client_run.result.after.hos > max(0.75, client_run.result.before.hos)
    assert client_run.title == "Regroup: mnist-5k adapted to printed-digits"
    assert client_run.vendor.run == vendor_run.id and "knows 0, 1, 2, 3, 4, 5" in client_run.about_vendor()
    with client_run.answers_file.open(encoding="utf-8-sig") as file:
        answers = Counter(row["answer"] for row in csv.DictReader(file))
    assert answers["unknown"] / 3000 == pytest.approx(client_run.result.after.called_unknown)


def test_a_vendor_calls_digits_that_it_never_saw_unknown(vendor_run):
    digits = builtin.load("mnist-5k")
    decisions = Counter(found.decision for found in domainlock.check(vendor_run, digits.images[digits.labels > 5]))
    assert decisions["unknown"] > max(500, decisions["unauthorized"])
    assert vendor_run.result.after.called_unknown == pytest.approx(0.02, abs=0.02)


@in_this_process()
def test_the_papers_method_finds_unknown_digits(vendor_run):
    result = domainlock.adapt(vendor_run, "printed-digits", method="inheritune", augmented_copies=1, **QUIET).result
    assert result.after.hos > 0.6


@in_this_process()
def test_before_is_what_the_vendors_file_answers(vendor_run, client_run):
    model, printed = domainlock.load(vendor_run), builtin.load("printed-digits")
    answers = model.assess(model.features(list(printed.images))).answers
    assert (answers[printed.labels > 5] > 5).float().mean() == pytest.approx(client_run.result.before.unk, abs=0.01)


@in_this_process()
def test_a_vendor_of_three_digits_lets_its_client_find_the_other_seven():
    scans = builtin.load("scanned-digits")
    vendor = domainlock.inherit("mnist-5k", known=[0, 1, 2], steps=300, **QUIET)
    result = domainlock.adapt(vendor, (scans.images[:400], scans.labels[:400]), **QUIET).result
    assert result.after.hos > max(0.7, result.before.hos - 0.05)


@in_this_process()
def test_without_unknown_classes_few_images_are_called_unknown_and_the_run_says_what_it_left_out():
    client = domainlock.adapt("recorded-vendor", "mnist-5k", unknown=[], steps=60, **QUIET)
    assert client.result.after.called_unknown < 0.05
    assert client.setup.notes == ["These classes of mnist-5k were left out: 6, 7, 8, 9."]


@in_this_process()
def test_a_target_that_the_vendor_cannot_read_gets_a_doubt_in_the_result_and_the_card(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (300, 32, 32, 3), np.uint8)
    client = domainlock.adapt("recorded-vendor", noise, steps=10, **QUIET)
    doubt = "do not fall into clear groups"
    assert doubt in client.result.doubts[0] and client.result.doubts[0] in client.remarks()
    assert doubt in " ".join(domainlock.load(domainlock.export(client, tmp_path / "m.safetensors")).card.split())


@in_this_process()
def test_the_papers_presets_train_both_backbones_on_augmented_images(grey, amber):
    small = {"backbone": "small-cnn", "image_size": 16, "batch_size": 16, "learning_rate": 1e-3}
    vendor = domainlock.inherit(grey, preset="paper", **SMALL_VENDOR | small)
    assert set(vendor.points[0].losses) == {"source"} and vendor.config.method.augmented_copies == 2
    assert domainlock.load(vendor).network.head.encoder[0].out_features == 1024
    client, plain = (
        domainlock.adapt(vendor, amber, preset="paper", steps=20, augment=augment, **QUIET) for augment in (True, False)
    )
    assert client.config.method.name == "inheritune" and not client.config.method.target_statistics
    assert not same_model(client, plain)
    explainer, weights = client.explainer(), lambda network: network.backbone.body[1][0].weight
    assert torch.equal(weights(explainer.baseline), weights(domainlock.load(vendor).network))
    assert not torch.equal(weights(explainer.baseline), weights(explainer.model.network))
    with client.answers_file.open(encoding="utf-8-sig") as file:
        answers = {row["file"]: row["answer"] for row in csv.DictReader(file)}
    accepted = [found for found in domainlock.check(client, amber / "down") if found.label]
    assert len(accepted) > 20 and all(answers[f"down/{Path(one.file).name}"] == one.label for one in accepted)


@in_this_process()
def test_a_vendors_file_from_before_format_5_can_be_adapted(tmp_path):
    tensors, header = read_tensors(recorded_run("recorded-vendor").model_file)
    earlier = {key: tensor for key, tensor in tensors.items() if not key.endswith(("head.variation", "head.likeness"))}
    write_tensors(tmp_path / "earlier.safetensors", earlier, **header | {"format": 4})
    assert len(earlier) == len(tensors) - 2
    assert domainlock.adapt(tmp_path / "earlier.safetensors", "printed-digits", **QUIET).result.after.hos > 0.7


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
        domainlock.adapt(file, target, method=method, steps=30, keep_bonus=False, **QUIET)
        for target in (tmp_path / "flat", amber)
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
