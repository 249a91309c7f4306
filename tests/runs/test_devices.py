"""The whole job on each device that this machine has."""

import pytest
import torch

import domainlock
from tests.helpers import in_this_process

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA"))]


def answers(run, images, device):
    return [found.label or found.decision for found in domainlock.check(run, images, device=device)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "network", [{}, {"backbone": "resnet18", "frozen": True, "image_size": 32}], ids=["own", "frozen"]
)
@in_this_process()
def test_lock_check_and_audit(device, network, grey, amber, quick):
    run = domainlock.lock(grey, amber, method="seal-targeted", **quick | network | {"device": device})
    assert run.result.network.drop_on_unauthorized > 0.3
    for checking in {device, "cpu"}:
        assert answers(run, grey / "spot", checking).count("spot") > 108
        assert set(answers(run, amber, checking)) == {"unauthorized"}
    audit = domainlock.audit(run, steps=4, attacks=["wake", "prune", "transntl", "shot"], device=device, progress=False)
    assert audit.setup.shipped.unauthorized == pytest.approx(1 / 3)


@pytest.mark.parametrize("device", DEVICES[1:])
def test_inherit_and_adapt(device, vendor_run, client_run):
    vendor = domainlock.inherit(**vendor_run.config.settings() | {"device": device}, progress=False)
    client = domainlock.adapt(**client_run.config.settings() | {"device": device, "vendor": vendor}, progress=False)
    assert client.result.after.hos == pytest.approx(client_run.result.after.hos, abs=0.15)
