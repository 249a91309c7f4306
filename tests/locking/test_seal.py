from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.datasets import load_sample_images
from sklearn.metrics import log_loss

from domainlock.data.decoding import preprocess
from domainlock.locking.resaving import _before_enlarging, resave
from domainlock.locking.restyling import STYLES, restyle
from domainlock.locking.seal import forgetting_loss, refusal_loss
from domainlock.locking.seal_batches import faintly_restyled, resaved_features, splicing
from domainlock.models.device import Device
from domainlock.training.batches import Pool, Sampler
from domainlock.training.side_by_side import LockStep


def photographs(side):
    return torch.from_numpy(np.stack([preprocess(Image.fromarray(p), side) for p in load_sample_images().images]))


def step_on(authorized, **state):
    data = SimpleNamespace(authorized=Pool(authorized, torch.zeros(len(authorized))))
    return LockStep(3, 10, None, SimpleNamespace(**state), Sampler(Device.choose("cpu"), 0, 8), None, None, data)


def test_the_losses_agree_with_scipy_and_scikit_learn():
    logits = np.random.default_rng(0).normal(0, 2, (6, 4))
    expected = entropy(np.full(4, 0.25), softmax(logits, axis=1), axis=1).mean()
    assert float(forgetting_loss(torch.tensor(logits))) == pytest.approx(expected)
    scores = torch.tensor(logits[:, 0])
    balanced = log_loss([0, 0, 1, 1, 1, 1], scores.sigmoid(), sample_weight=[2, 2, 1, 1, 1, 1])
    assert float(refusal_loss(scores[:2], scores[2:])) == pytest.approx(2 * balanced)


@pytest.mark.parametrize("side", [16, 37, 224])
@pytest.mark.parametrize("style", dict.fromkeys(STYLES), ids=lambda style: style.__name__)
def test_each_style_changes_a_photograph_and_survives_a_blank(style, side):
    torch.manual_seed(side)
    images = torch.cat([photographs(side), torch.zeros(1, side, side, 3)]).permute(0, 3, 1, 2) / 255
    styled = style(images, torch.ones(3, 1, 1, 1))
    assert styled.shape == images.shape
    assert styled.isfinite().all()
    assert (styled.clamp(0, 1) - images)[:2].abs().mean() > 0.005


def test_every_negative_differs_from_its_parent_more_than_a_re_saved_file_does():
    torch.manual_seed(0)
    images = photographs(128).float().mean(3, keepdim=True).expand(-1, -1, -1, 3).byte()
    negatives, parents = restyle(images, 200)

    def change(made, originals):
        return (made.float() - originals).square().mean((1, 2, 3)).sqrt()

    assert 150 < len(negatives) < 200
    resaved = change(resave(images.repeat(10, 1, 1, 1)), images.repeat(10, 1, 1, 1))
    assert 0 < resaved.min() < resaved.median() < change(negatives, images[parents]).min()


def test_a_small_file_is_recovered_from_its_enlargement():
    small = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    enlarged = torch.tensor(preprocess(Image.fromarray(small), 32))[None]
    assert np.abs(_before_enlarging(enlarged, 16)[0].numpy().astype(int) - small).max() <= 2


def test_faint_negatives_lie_on_both_sides_of_their_originals_and_never_on_them():
    originals = torch.arange(12.0)[:, None].expand(-1, 2) * torch.tensor([100, 0])
    restyled = Pool(originals.flip(0) + torch.tensor([0, 1]), torch.zeros(12))
    negatives = faintly_restyled(step_on(originals, restyled=restyled, parents=torch.arange(12).flip(0)), 12)
    assert sorted(negatives[:, 0].tolist()) == originals[:, 0].tolist()
    assert (negatives[:, 1] >= 0.1).sum() == 8
    assert (negatives[:, 1] <= -0.3).sum() == 4


def test_features_move_only_as_re_saving_moves_them():
    originals = torch.rand(10, 3)
    step = step_on(originals, resavings=(originals[:4], originals[:4] + torch.tensor([0, 0, 1])))
    moves = resaved_features(step, torch.zeros(50, 3))
    assert not moves[:, :2].any()
    assert moves[:, 2].min() < -1 < 1 < moves[:, 2].max()


def test_a_splice_takes_whole_channels_from_two_images():
    activations = torch.tensor([0.0, 1, 2, 3, 0, 1]).view(6, 1, 1, 1).expand(-1, 3, 3, 40)
    rewrite = splicing(step_on(torch.zeros(4, 2)), 2)
    spliced = rewrite(0, activations)
    assert rewrite(1, activations) is None
    assert torch.equal(spliced[:4], activations[:4])
    assert [row.unique().tolist() for row in spliced[4:]] == [[0, 2], [1, 3]]
    assert (spliced == spliced[:, :1, :1]).all()
