from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist, pdist
from scipy.special import log_softmax
from torch import nn

from domainlock.locking.cuti import Cuti, borrow_style
from domainlock.locking.gan import Gan
from domainlock.locking.losses import squared_mmd
from domainlock.locking.ntl import Ntl
from domainlock.models.device import Device
from domainlock.models.heads import Output
from domainlock.training.batches import Batch

LABELS = np.array([0, 1, 2, 2])


def scipy_mmd(first, second):
    usual = pdist(np.vstack([first, second]), "sqeuclidean").mean()

    def kernel(rows, columns):
        return sum(np.exp(-cdist(rows, columns, "sqeuclidean") / (usual * k)) for k in (0.25, 0.5, 1, 2, 4)).mean()

    return kernel(first, first) + kernel(second, second) - 2 * kernel(first, second)


def lock_term(method, source, target, number=0, rewrites=None):
    """On two batches whose inputs are their own features and logits."""
    batches = [Batch(torch.tensor(rows), torch.tensor(LABELS), torch.arange(4)) for rows in (source, target)]

    def read(inputs, rewrite=None):
        (rewrites if rewrites is not None else []).append(rewrite is not None)
        return Output(inputs, inputs)

    step = SimpleNamespace(
        number=number,
        authorized=lambda: batches[0],
        unauthorized=lambda: batches[1],
        read=read,
        supervised_loss=nn.functional.cross_entropy,
    )
    return float(method.losses(step).terms["lock"])


def divergence(logits):
    return -log_softmax(logits, axis=1)[np.arange(4), LABELS].mean() / 3


@pytest.mark.parametrize("seed", range(5))
def test_mmd_agrees_with_scipy_far_from_the_origin_too(seed):
    random = np.random.default_rng(seed)
    first, second = random.normal(10**seed, 1, (6, 5)), random.normal(10**seed + 1, 2, (6, 5))
    ours = squared_mmd(torch.tensor(first).float(), torch.tensor(second).float())
    assert float(ours) == pytest.approx(scipy_mmd(first, second), rel=1e-2)


def test_mmd_of_equal_rows_is_zero():
    assert squared_mmd(torch.ones(4, 3), torch.ones(4, 3)) == 0


@pytest.mark.parametrize("scale", [1, 1000])
def test_ntl_and_cuti_follow_their_formulas_up_to_and_past_the_cap(scale):
    source, target = np.random.default_rng(0).normal(0, 2, (2, 4, 3))
    target *= scale
    raised = min(1, 0.1 * divergence(target))
    assert (raised == 1) == (scale > 1)
    assert lock_term(Ntl(), source, target) == pytest.approx(-3 * raised * min(1, 0.1 * scipy_mmd(source, target)))
    assert lock_term(Cuti(), source, target) == pytest.approx(-3 * raised)


def test_cuti_borrows_the_sources_style_on_odd_steps():
    rewrites = []
    for number in range(4):
        lock_term(Cuti(), *np.ones((2, 4, 3)), number, rewrites)
    assert rewrites == [False, True, False, True]


def test_a_borrowed_style_agrees_with_two_convolutions():
    torch.manual_seed(0)
    source, target = torch.randn(2, 2, 5, 4, 4)
    first, second = nn.Conv2d(5, 5, 1), nn.Conv2d(5, 5, 1)
    deviation, mean = torch.std_mean(source, (2, 3), keepdim=True)
    expected = target * first(deviation).sigmoid() + second(mean).sigmoid()
    kernels = torch.stack([torch.cat([layer.weight[..., 0, 0].T, layer.bias[None]]) for layer in (first, second)])
    ours = borrow_style(source.flatten(2).mT, target.flatten(2).mT, kernels)
    torch.testing.assert_close(ours.mT.reshape(target.shape), expected, atol=1e-4, rtol=0)


@pytest.mark.slow
def test_the_gan_draws_the_class_that_it_is_asked_for_and_shifts_only_free_weights():
    torch.manual_seed(0)
    labels = torch.arange(64) % 2
    images = (200 * torch.eye(3)[labels, None, None] + 40 * torch.rand(64, 20, 20, 3)).byte()
    gan = Gan(images, labels, Device.choose("cpu"))
    for _ in range(80):
        gan.train_step()
    shifted = gan.shifted_generator(0.1, 0.5, steps=2)
    drawn, asked = gan.sample(shifted, 40)
    assert drawn.shape == (40, 20, 20, 3)
    assert (drawn.float().mean((1, 2)).argmax(1) == asked).float().mean() > 0.9
    held, free = (shifted.start.weight - gan.generator.start.weight).chunk(2)
    assert not held.any()
    assert free.any()
