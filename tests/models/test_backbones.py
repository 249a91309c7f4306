import socket
import time

import numpy as np
import pytest
import timm
import torch
import torchvision
from huggingface_hub import constants
from torch import nn

from domainlock.errors import ModelError
from domainlock.models.architecture import BACKBONES
from domainlock.models.backbone import Backbone, channel_statistics
from domainlock.models.stages import find_stages

UNLISTED = {
    "hrnet_w18_small": 64,
    "twins_pcpvt_small": 64,
    "pit_ti_224": 64,
    "crossvit_tiny_240": 240,
    "coat_lite_tiny": 64,
}


@pytest.mark.parametrize("name", [*BACKBONES.values(), "convnext_atto", "swin_tiny_patch4_window7_224", *UNLISTED])
def test_features_end_with_the_pooled_ones_do_not_depend_on_the_batch_and_can_be_rewritten(name):
    backbone = Backbone(name, side := UNLISTED.get(name, 56)).eval()
    images, met = 255 * torch.rand(3, 3, side, side), []
    with torch.no_grad():
        features = backbone.features(images)
        assert features.shape == (3, sum(backbone.widths)) and len(backbone.widths) >= 4
        assert torch.equal(features[:, -backbone.width :], backbone(images))
        torch.testing.assert_close(backbone.features(images[1:2])[0], features[1], atol=1e-3, rtol=1e-3)
        backbone(images, lambda left, values: met.append((left, 2 * values.shape[-1])))
        assert [width for _, width in sorted(met, reverse=True)] == backbone.widths[:-1]
        assert not torch.equal(
            backbone(images, lambda left, values: None if left else values.flip(0)), backbone(images)
        )


def test_the_stages_of_a_plain_module_are_its_blocks():
    assert find_stages(torchvision.models.resnet18(), 64) == (
        {"conv1": 64, "bn1": 64, "layer2": 128, "layer3": 256},
        1000,
    )
    with pytest.raises(ValueError, match="feature maps"):
        find_stages(nn.Sequential(nn.Flatten(), nn.Linear(768, 5)), 16)


def test_channel_statistics_agree_with_numpy():
    values = np.random.default_rng(0).normal(100, 2, (2, 5, 7, 3)).astype(np.float32)
    expected = np.hstack([values.mean((1, 2)), values.std((1, 2))])
    assert np.allclose(channel_statistics(torch.from_numpy(values)), expected, rtol=1e-4)


def test_pretrained_features_are_timms():
    images = torch.rand(2, 3, 64, 64)
    theirs = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    ours = Backbone("resnet18.a1_in1k", 64, weights=True).eval()
    torch.testing.assert_close(ours(255 * images), theirs((images - mean) / deviation), atol=1e-3, rtol=1e-3)


def test_a_hub_that_never_answers_is_given_up_on_quickly(monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr("domainlock.models.timm_models._SECONDS_TO_ANSWER", 1)
        began = time.monotonic()
        with pytest.raises(ModelError, match="pretrained=false"):
            Backbone("resnet18.a1_in1k", 64, weights=True)
        assert time.monotonic() - began < 10


@pytest.mark.parametrize("name", ["resnet5000", "resnet18.no_such_tag"])
def test_an_unknown_backbone_is_named(name):
    with pytest.raises(ModelError, match="There is no backbone"):
        Backbone(name, 32)
