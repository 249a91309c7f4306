import csv
import io
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image

import domainlock
from domainlock.data.decoding import preprocess
from domainlock.errors import DataError, ModelError
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.tabular import to_csv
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
        np.asarray(image) / 255,
        torch.tensor(np.asarray(image)).permute(2, 0, 1),
        torch.tensor(np.asarray(image)).permute(2, 0, 1)[None].div(255).requires_grad_(),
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


@pytest.mark.parametrize(
    "given", [np.full((8, 8, 3), 2.0), -torch.ones(3, 8, 8), np.zeros((3, 8, 8), np.uint8), 7, "no/such/file.png"]
)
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
    for name, cause in {"cut": "damaged", "foreign": "not a DomainLock", "newer": "newer", "part": "whole"}.items():
        with pytest.raises(ModelError, match=cause):
            domainlock.load(tmp_path / name)


def test_probabilities_are_the_classifiers_and_only_for_authorized_images(model):
    images = np.stack([preprocess(image, model.image_size) for image in fresh("grey", 6)[0] + fresh("amber", 3)[0]])
    expected = model.classifier(torch.tensor(images).permute(0, 3, 1, 2) / 255).softmax(1).tolist()
    decisions = model.check(images)
    assert [found.probabilities for found in decisions[6:]] == [None] * 3
    for found, shares in zip(decisions[:5], expected, strict=False):
        assert found.probabilities == pytest.approx(dict(zip(CLASSES, shares, strict=True)), abs=0.03)
    assert decisions.to_frame()["P(down)"][1] == decisions[1].probabilities["down"] > 0.5


def test_threads_that_share_a_model_get_what_one_gets(run):
    batches = [fresh(style, count)[0] for style in ("grey", "amber") for count in (1, 2, 5)] * 30
    shared, interval = domainlock.load(run), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            found = list(pool.map(shared.check, batches))
    finally:
        sys.setswitchinterval(interval)
    assert found == [shared.check(batch) for batch in batches[:6]] * 30


def test_deciding_loads_no_training(sealed_run):
    script = "import sys, domainlock; domainlock.LockedModel.load(sys.argv[1]).check(b''); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, sealed_run.model_file], text=True)
    assert "domainlock.deciding.guard" in loaded and "domainlock.training" not in loaded


def test_an_explanation_shows_the_lock_at_work(run, model):
    images, labels = fresh("amber", 9)
    explained = run.explainer().explain(images)
    assert [found.decision for found in explained] == model.check(images)
    assert [found.unlocked_answer for found in explained] == labels
    assert sum(found.locked_answer == found.unlocked_answer for found in explained) <= 4
    (own,) = run.explainer().explain(fresh("grey", 1)[0])
    assert own.heat_map is None and own.locked_answer == own.decision.label
    assert {label for _, label in own.neighbours} == {CLASSES[0]}


def test_names_stay_text_in_csv():
    rows = [{"file": name, "p": 0.5} for name in ("=1+1", "@x", 'a,"b"\nc')]
    assert [row["file"] for row in csv.DictReader(io.StringIO(to_csv(rows).decode("utf-8-sig")))] == [
        "'=1+1",
        "'@x",
        'a,"b"\nc',
    ]
