import numpy as np
import pytest
from PIL import Image

from domainlock.data.dataset import Dataset
from domainlock.data.domain import load_domain
from domainlock.data.honest_changes import REACH, Draw, mixture, promised
from domainlock.data.honest_copies import honest_copies
from domainlock.data.splits import Splitter

CHANGES = promised(REACH["default"])
FLAT = Image.new("RGB", (240, 240), (100, 100, 100))


def changed(name, amount=1.0, image=FLAT, size=32):
    return CHANGES[name](image, Draw(amount, np.random.default_rng(0), size))


def test_each_change_has_the_strength_that_its_name_gives():
    assert changed("25% darker").getpixel((0, 0)) == (75,) * 3
    assert changed("25% brighter", -1).getpixel((0, 0)) == (125,) * 3
    assert changed("White balance ±8%").getpixel((0, 0))[::2] == (108, 92)
    assert np.std(changed("Noise of 5/255")) == pytest.approx(5, abs=0.1)
    halves = Image.fromarray(np.array([[[40] * 3, [160] * 3]], np.uint8))
    assert np.asarray(changed("Contrast ±15%", image=halves))[0, :, 0].tolist() == [31, 169]
    assert [changed("Cropped to 4:3", sign).size for sign in (1, -1)] == [(240, 180), (180, 240)]
    assert changed("JPEG 55").quantization[0][0] == 14  # The standard table's 16, times (200 − 2 · 55)%.


def test_the_resolution_never_falls_below_the_networks():
    sides = [changed("Other resolution", amount, size=size).width for amount, size in ((1, 32), (-1, 32), (-1, 200))]
    assert sides == [480, 120, 200]


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (16, 16)])
@pytest.mark.parametrize("reach", REACH.values())
def test_a_mixture_survives_any_shape(size, reach):
    for seed in range(30):
        image = mixture(Image.new("RGB", size, "teal"), Draw(reach, np.random.default_rng(seed), 32))
        assert image.mode == "RGB" and min(image.size) >= 1


def test_a_copy_depends_on_its_image_and_its_number_alone(grey):
    (split,) = Dataset.build([load_domain(str(grey), "grey", 32)], [], Splitter(0, True)).domains
    both = honest_copies([(split, split.test[:9])], [(mixture, 0), (mixture, 1)], 1)[:]
    alone = honest_copies([(split, split.test[8:9])], [(mixture, 1)], 1)[:]
    assert np.array_equal(both[17:], alone) and not np.array_equal(both[:9], both[9:])
