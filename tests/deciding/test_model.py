import csv
import io
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image

import domainlock
from domainlock.deciding.decision import to_csv
from domainlock.errors import DataError, ModelError
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.runs.examiner import Examiner
from tests.helpers import CLASSES, make_zip, shape


@pytest.fixture(scope="module", params=["locked_run", "sealed_run"])
def run(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def model(run):
    return domainlock.load(run)


def fresh(style, count=30):
    random = np.random.default_rng(99)
    labels = [CLASSES[index % 3] for index in range(count)]
    return [shape(label, style, random) for label in labels], labels


def test_new_authorized_images_get_their_class(model):
    images, labels = fresh("grey")
    assert sum(found.label == label for found, label in zip(model.check(images), labels, strict=True)) >= 27


@pytest.mark.parametrize("style", ["amber", "blue"])
def test_seen_and_unseen_domains_are_refused(model, style):
    assert {(found.decision, found.label) for found in model.check(fresh(style)[0])} == {("unauthorized", None)}


def test_blank_images_and_noise_are_refused(model):
    noise = np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)
    images = [Image.new("L", (9, 9), 0), Image.new("L", (9, 9), 255), noise]
    assert [found.decision for found in model.check(images)] == ["unauthorized"] * 3


def test_every_way_to_give_an_image_gets_one_decision(model, grey, tmp_path):
    path = grey / "spot" / "spot1.png"
    content, image = path.read_bytes(), Image.open(path)
    archive = make_zip(tmp_path / "one.zip", {"a/b.png": content})
    ways = [
        path,
        str(path),
        content,
        ("named", content),
        image,
        np.asarray(image),
        np.asarray(image)[None],
        archive,
    ]
    decisions = [found for way in ways for found in model.check(way)]
    assert len(decisions) == len(ways)
    assert len({(found.decision, found.label, found.p_value) for found in decisions}) == 1
    assert decisions[-1].file == str(archive / "a" / "b.png")


def test_an_unreadable_image_does_not_shift_its_neighbours(model):
    images, _ = fresh("grey", 3)
    mixed = model.check([b"", images[0], b"text", images[1], images[2]])
    assert [found.decision == "unreadable" for found in mixed] == [True, False, True, False, False]
    assert [found.label for found in mixed if found.p_value] == [found.label for found in model.check(images)]
    assert model.check(b"")[0].decision == "unreadable"


@pytest.mark.parametrize("given", [np.zeros((8, 8, 3)), 7, "no/such/file.png"])
def test_what_is_no_image_is_an_error(model, given):
    with pytest.raises(DataError):
        model.check(given)


def test_the_model_file_stands_alone_and_holds_no_images_or_paths(run, model, grey, tmp_path):
    file = shutil.copy(run.model_file, tmp_path)
    images, _ = fresh("grey", 5)
    assert domainlock.load(file).check(images) == model.check(images)
    tensors, header = read_tensors(run.model_file)
    training = run.setup.domains[0].training
    assert not any(tensor.dtype == torch.uint8 or training in tensor.shape for tensor in tensors.values())
    assert str(grey.parent) not in str(header)


def test_a_damaged_foreign_or_newer_model_file_gets_a_clear_error(locked_run, tmp_path):
    (tmp_path / "cut").write_bytes(locked_run.model_file.read_bytes()[:-100])
    safetensors.torch.save_file({"x": torch.zeros(1)}, tmp_path / "foreign")
    write_tensors(tmp_path / "newer", {}, format=99)
    shutil.copy(locked_run.baseline_file, tmp_path / "part")
    for name, cause in {
        "cut": "damaged",
        "foreign": "not a DomainLock",
        "newer": "newer",
        "part": "whole",
    }.items():
        with pytest.raises(ModelError, match=cause):
            domainlock.load(tmp_path / name)


def test_an_examination_shows_the_lock_at_work(run, model):
    images, labels = fresh("amber", 9)
    examined = Examiner(run).examine(images)
    assert [found.decision for found in examined] == model.check(images)
    assert [found.unlocked_answer for found in examined] == labels
    assert all(found.locked_answer != found.unlocked_answer for found in examined)
    (own,) = Examiner(run).examine(fresh("grey", 1)[0])
    assert {label for _, label in own.neighbours} == {CLASSES[0]}


def test_names_stay_text_in_csv():
    rows = [{"file": name, "p": 0.5} for name in ("=1+1", "@x", 'a,"b"\nc')]
    assert [row["file"] for row in csv.DictReader(io.StringIO(to_csv(rows)))] == ["'=1+1", "'@x", 'a,"b"\nc']
