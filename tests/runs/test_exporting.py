import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import safetensors.torch
import timm
import torch

import domainlock
from domainlock.data.domain import load_domain
from domainlock.deciding.model import LockedModel
from domainlock.errors import ModelError
from domainlock.models import tensor_file
from domainlock.models.backbone import Backbone
from domainlock.models.device import Device
from domainlock.runs.exporting import import_model
from tests.helpers import command, trained

ELSEWHERE = """
import json, socket, sys
socket.socket.connect = None
sys.modules["streamlit"] = None
import domainlock
model = domainlock.load("m.safetensors")
print(json.dumps([model.card, [[d.decision, d.label, d.p_value] for d in model.check(sys.argv[1:])]]))
"""


def test_an_exported_file_decides_alone_as_its_run_does(sealed_run, grey, amber, tmp_path):
    assert command("export", sealed_run.id, tmp_path / "m.safetensors").returncode == 0
    alone = os.environ | {"DOMAINLOCK_HOME": str(tmp_path / "none")}
    printed = subprocess.check_output([sys.executable, "-c", ELSEWHERE, grey, amber], cwd=tmp_path, env=alone)
    card, decisions = json.loads(printed)
    assert decisions == [[d.decision, d.label, d.p_value] for d in domainlock.check(sealed_run, [grey, amber])]
    assert f"{sealed_run.result.domains[0].with_guard:.1%}" in card and "remove the guard" in card
    tensors, header = tensor_file.read_tensors(tmp_path / "m.safetensors")
    assert not any(tensor.dtype == torch.uint8 for tensor in tensors.values())
    assert str(grey.parent) not in json.dumps(header)


def test_export_overwrites_only_when_asked(sealed_run, tmp_path):
    (file := tmp_path / "mine.safetensors").write_text("mine")
    assert "exists" in command("export", sealed_run.id, file).stderr and file.read_text() == "mine"
    assert domainlock.load(domainlock.export(sealed_run, file, overwrite=True)).card


def test_export_writes_no_file_under_another_formats_name(sealed_run, tmp_path):
    with pytest.raises(ModelError, match=r"no \.pt files"):
        domainlock.export(sealed_run, tmp_path / "m.pt")
    assert not list(tmp_path.iterdir())


def test_a_file_carries_its_verdict_and_diverged_weights_decide_nothing(sealed_run, grey, quick, tmp_path):
    untested = domainlock.export(trained(grey, method="supervised", **quick | {"steps": 60}), tmp_path / "untested")
    assert "verdict with its guard: untested" in command("check", untested, grey / "spot" / "spot0.png").stderr
    tensors, header = tensor_file.read_tensors(untested)
    card = header["card"].replace("- In brackets", "- A refusal")  # As in format 2, where only the card has it.
    tensor_file.write_tensors(untested, tensors, **header | {"verdict": None, "card": card})
    assert domainlock.load(untested).verdict == tuple(header["verdict"])
    assert domainlock.load(sealed_run).verdict_warning is None

    tensors["network.head.bias"][0] = torch.nan
    tensor_file.write_tensors(untested, tensors, **header)
    with pytest.raises(ModelError, match="diverged"):
        domainlock.load(untested)


def test_a_damaged_or_newer_file_is_not_imported(sealed_run, tmp_path, monkeypatch):
    whole = domainlock.export(sealed_run, tmp_path / "m").read_bytes()
    assert import_model("m", whole).model().card == domainlock.load(tmp_path / "m").card
    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 1
    for content in (b"", whole[:-1], bytes(flipped), whole.replace(b"across", b"acrosz")):
        with pytest.raises(ModelError, match="damaged"):
            import_model("m", content)
    monkeypatch.setattr(tensor_file, "FORMAT", 1)
    with pytest.raises(ModelError, match="newer"):
        import_model("m", whole)


def computing_in(dtype, model):
    return LockedModel(model.info, model.network, model.guard, model.calibration, Device(torch.device("cpu"), dtype))


@pytest.mark.slow
def test_a_narrow_domain_is_accepted_in_either_arithmetic(grey, quick, tmp_path):
    """Its images vary less than the rounding of the weights moves them."""
    run = trained(grey, **quick | {"image_size": 40}, method="supervised", backbone="resnet18", frozen=True)
    images = load_domain(str(grey), "grey", 40, most=30).images[:]
    session = onnxruntime.InferenceSession(domainlock.export(run, tmp_path / "m.onnx"))
    assert (session.run(None, {"images": images})[0] == -1).mean() < 0.1
    for dtype in (torch.bfloat16, torch.float32):
        decisions = computing_in(dtype, domainlock.load(run, device="cpu")).check(images)
        assert np.mean([found.decision == "unauthorized" for found in decisions]) < 0.1


@pytest.mark.parametrize("name", ["sealed_run", "client_run"])
def test_onnx_agrees_with_the_app(name, request, grey, amber, tmp_path):
    run = request.getfixturevalue(name)
    file = domainlock.export(run, tmp_path / "m.onnx")
    session, model = onnxruntime.InferenceSession(file), domainlock.load(run, device="cpu")
    domains = [str(grey), str(amber)] if name == "sealed_run" else ["printed-digits", "photo-digits"]
    images = np.concatenate([load_domain(domain, domain, 32, most=200).images[:] for domain in domains])
    labels, p_values, scores = session.run(None, {"images": images})
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    decisions = model.check(images)
    said = [[*classes, "unknown", "unauthorized"][label] for label in labels]
    assert np.mean([ours == (d.label or d.decision) for ours, d in zip(said, decisions, strict=True)]) >= 0.98
    assert np.abs(p_values - [d.p_value for d in decisions]).mean() < 0.02
    model = computing_in(torch.float32, model)
    assert np.allclose(scores, model.assess(model.features(list(images))).scores, rtol=0.01, atol=0.01)
    assert sys.prefix.encode() not in file.read_bytes()


@pytest.fixture(scope="module")
def own_weights(tmp_path_factory):
    model, path = timm.create_model("resnet10t", num_classes=5).eval(), tmp_path_factory.mktemp("own") / "mine.bin"
    safetensors.torch.save_file({f"module.{key}": tensor for key, tensor in model.state_dict().items()}, path)
    return model, path


def test_a_run_starts_from_own_weights_and_outlives_them(own_weights, grey, quick, tmp_path):
    model, path = own_weights
    settings = quick | {"frozen": True, "image_size": 32, "steps": 20}
    run = trained(grey, backbone="resnet10t", weights=shutil.copy(path, tmp_path), **settings)
    (tmp_path / path.name).unlink()
    body = domainlock.load(run).network.backbone.body.state_dict()
    assert all(torch.equal(tensor.cpu(), model.state_dict()[key]) for key, tensor in body.items())


def test_weights_that_do_not_fit_are_refused(own_weights, tmp_path):
    with pytest.raises(ModelError, match="do not fit resnet18: the file lacks"):
        Backbone("resnet18", 32, str(own_weights[1]))
    torch.save(own_weights[0].state_dict(), tmp_path / "m.pth")
    with pytest.raises(ModelError, match="never opened"):
        Backbone("resnet10t", 32, str(tmp_path / "m.pth"))
