import copy

import pytest
import torch
from torch import nn

from domainlock.models.backbone import Backbone
from domainlock.models.shortcuts import LeanConv2d, fold_batch_norms, make_lean


@pytest.mark.parametrize("bias", [True, False])
def test_a_lean_convolution_has_torchs_outputs_and_gradients(bias):
    torch.manual_seed(0)
    lean = copy.deepcopy(plain := nn.Conv2d(5, 7, 3, padding=1, bias=bias))
    make_lean(lean)
    assert isinstance(lean, LeanConv2d)
    maps, slope = torch.randn(3, 5, 2, 2, requires_grad=True), torch.randn(3, 7, 2, 2)
    torch.testing.assert_close(lean(maps), plain(maps))
    torch.testing.assert_close(
        *(torch.autograd.grad(layer(maps), [maps, *layer.parameters()], slope) for layer in (lean, plain))
    )


@pytest.mark.parametrize("name", ["resnet18", "resnet26d", "seresnext26t_32x4d", "resnetblur18"])
@torch.no_grad()
def test_folding_keeps_the_features(name):
    torch.manual_seed(0)
    backbone, images = Backbone(name, 64), 255 * torch.rand(4, 3, 64, 64)
    for layer in backbone.modules():
        if isinstance(layer, nn.BatchNorm2d):
            for values in (layer.weight, layer.bias, layer.running_mean, layer.running_var):
                values.uniform_(0.3, 0.9)
    expected = backbone.eval().features(images)
    fold_batch_norms(folded := copy.deepcopy(backbone))
    assert len(folded.state_dict()) < len(backbone.state_dict()) / 2
    torch.testing.assert_close(folded.features(images), expected, rtol=1e-3, atol=1e-3)
