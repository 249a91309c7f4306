"""On the recorded demo, whose lock saw three other domains."""

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_sample_images

from domainlock.data.domain import sample_images
from domainlock.deciding.appearance import UsualRange, appearance
from domainlock.runs.catalogue import recorded_run


@pytest.fixture(scope="module")
def model():
    return recorded_run().model("cpu")


def named(model, images):
    return [found.reason.split()[5] for found in model.check(list(images)) if "resembles" in found.reason]


def test_a_domain_that_is_named_is_the_images_own(model):
    for domain in model.info.seen:
        names = named(model, sample_images(domain, 200, 32))
        assert len(names) > 100 and names.count(domain) >= 0.95 * len(names)


def test_unrelated_pictures_are_refused_and_get_no_domain(model):
    photographs = load_sample_images().images
    parts = [
        one[top : top + 300, left : left + 300] for one in photographs for top in (0, 120) for left in (0, 170, 340)
    ]
    junk = [*np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8), Image.new("RGB", (32, 32), "teal")]
    assert {found.decision for found in model.check([*photographs, *parts, *junk])} == {"unauthorized"}
    assert named(model, [*photographs, *parts, *junk]) == []


def test_what_is_called_unusual_can_be_measured_in_the_pixels():
    usual = torch.randint(90, 160, (200, 16, 16, 1), generator=torch.Generator().manual_seed(0)).expand(-1, -1, -1, 3)
    one = usual[:1]
    odd = torch.cat([one, one + torch.tensor([30, 0, -30]), (one - 125) * 3 + 125])
    oddities = UsualRange.of(appearance(usual.byte())).oddities(appearance(odd.byte()))
    assert (
        oddities[0] is None and oddities[1] in ("has more colour", "is redder") and oddities[2] == "has more contrast"
    )


def test_the_heat_map_glows_where_an_image_was_spoilt(model):
    digits = sample_images("mnist-5k", 20, 32)
    assert np.mean([float(model.heat_map(digit).mean()) for digit in digits]) < 0.02
    for digit in digits:
        spoilt = digit.copy()
        spoilt[:8, 24:] = np.random.default_rng(0).integers(0, 2, (8, 8, 3)) * 255
        row, column = divmod(int(model.heat_map(spoilt).argmax()), 32)
        assert row < 12 and column > 19
