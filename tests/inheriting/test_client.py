import copy

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import entropy

from domainlock.inheriting import ADAPT_METHODS
from domainlock.inheriting.client import Client
from domainlock.inheriting.inheritune import surest_images
from domainlock.inheriting.losses import merge_negatives, separation_loss, sharpening_loss
from domainlock.models.device import Device
from domainlock.models.heads import InheritableHead
from domainlock.training.batches import Sampler
from tests.inheriting.test_regrouping import KNOWN, NAMES, described, features_of


def test_the_terms_of_l_tune_agree_with_scipy():
    random = np.random.default_rng(0)
    logits, w = random.normal(0, 3, (6, 7)), random.uniform(size=6)
    mass = softmax(logits, 1)[:, :3].sum(1)
    given = (torch.from_numpy(logits), torch.from_numpy(w), 3)
    assert np.allclose(separation_loss(*given), -w * np.log(mass) - (1 - w) * np.log(1 - mass))
    known, negative = (entropy(softmax(part, 1), axis=1) for part in (logits[:, :3], logits[:, 3:]))
    assert np.allclose(sharpening_loss(*given), w * known + (1 - w) * negative)
    assert np.allclose(merge_negatives(given[0], 3).softmax(1)[:, 3], 1 - mass)


def test_the_surest_images_overall_and_by_class():
    confidence, answers = torch.tensor([0.1, 0.9, 0.8, 0.3, 0.2, 0.7]), torch.tensor([1, 0, 0, 1, 1, 0])
    assert surest_images(confidence, answers, 30, by_class=False).tolist() == [1, 2]
    assert surest_images(confidence, answers, 30, by_class=True).tolist() == [1, 3]


@pytest.mark.parametrize("name", ADAPT_METHODS)
def test_a_client_trains_the_encoder_and_leaves_the_classifiers(name):
    vendor = InheritableHead(256, KNOWN, 9)
    vendor.prototypes.copy_(described()[0])
    vendor.likeness.fill_(0.64)
    views = features_of(np.repeat(np.arange(7), 12), 2, True).expand(2, -1, -1)
    device = Device.choose()
    client = Client(device.place(copy.deepcopy(vendor)), views.to(device.where), NAMES)
    trainer = client.trainer(ADAPT_METHODS[name](), Sampler(device, 0, 16))
    trainer.advance()
    head = client.head.cpu()
    assert trainer.state.pseudo_labels == {"regroup": 60, "inheritune": 13}[name]
    assert torch.equal(head.known.weight, vendor.known.weight)
    assert torch.equal(head.negative.weight, vendor.negative.weight)
    assert not torch.equal(head.encoder[0].weight, vendor.encoder[0].weight)


def test_a_large_target_is_labelled_in_parts():
    head, labels = InheritableHead(256, KNOWN, 9), np.random.default_rng(0).integers(KNOWN + 2, size=30_000)
    head.prototypes.copy_(described()[0])
    head.likeness.fill_(0.64)
    state = ADAPT_METHODS["regroup"]().prepare(Client(head, features_of(labels, 2, True)[None], NAMES))
    assert state["pool"].labels.tolist() == labels[:8000].clip(max=KNOWN).tolist()
