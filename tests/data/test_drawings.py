import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.interpolate import make_interp_spline
from scipy.ndimage import center_of_mass

from domainlock.data.drawings import framed_drawing
from domainlock.runs.catalogue import recorded_run

# Each digit's strokes, as points of a unit square that a smooth line passes through.
STROKES = [
    [[(0.5, 0), (0.2, 0.25), (0.2, 0.75), (0.5, 1), (0.8, 0.75), (0.8, 0.25), (0.5, 0)]],
    [[(0.5, 0), (0.5, 1)]],
    [[(0.2, 0.25), (0.5, 0), (0.78, 0.25), (0.5, 0.68), (0.2, 1)], [(0.2, 1), (0.85, 1)]],
    [[(0.22, 0.1), (0.55, 0), (0.74, 0.25), (0.42, 0.48)], [(0.42, 0.48), (0.8, 0.72), (0.52, 1), (0.2, 0.88)]],
    [[(0.3, 0), (0.15, 0.6)], [(0.15, 0.6), (0.85, 0.6)], [(0.68, 0), (0.68, 1)]],
    [[(0.8, 0), (0.28, 0)], [(0.28, 0), (0.24, 0.44)], [(0.24, 0.44), (0.6, 0.42), (0.8, 0.72), (0.52, 1), (0.2, 0.9)]],
    [[(0.68, 0), (0.3, 0.35), (0.22, 0.78), (0.5, 1), (0.78, 0.76), (0.55, 0.52), (0.24, 0.68)]],
    [[(0.15, 0), (0.85, 0)], [(0.85, 0), (0.4, 1)]],
    [[(0.5, 0), (0.25, 0.2), (0.5, 0.48), (0.77, 0.76), (0.5, 1), (0.23, 0.76), (0.5, 0.48), (0.75, 0.2), (0.5, 0)]],
    [[(0.75, 0.18), (0.48, 0), (0.22, 0.25), (0.46, 0.48), (0.75, 0.25)], [(0.76, 0.12), (0.7, 1)]],
]


def drawn(digit, random):
    """With the pad's pen, at any size and place, by a hand that leans and shakes a little."""
    pad, height, lean = Image.new("RGB", (224, 224)), random.uniform(100, 185), random.uniform(-0.05, 0.15)
    corner, shakes = random.uniform(15, 209 - height, 2), {}
    for stroke in STROKES[digit]:
        points = np.array([shakes.setdefault(point, point + random.normal(0, 0.02, 2)) for point in stroke])
        line = make_interp_spline(np.arange(len(points)), points, min(2, len(points) - 1))
        for x, y in line(np.linspace(0, len(points) - 1, 150)):
            ImageDraw.Draw(pad).circle(tuple(corner + height * np.array([x + lean * (0.5 - y), y])), 10, "white")
    return np.asarray(pad)


@pytest.mark.parametrize("digit", range(10))
def test_a_drawing_fills_twenty_of_28_pixels_around_its_centre_of_mass(digit):
    framed = framed_drawing(drawn(digit, np.random.default_rng(digit)), 28)[..., 0]
    assert center_of_mass(framed) == pytest.approx((13.5, 13.5), abs=0.4)
    assert max(np.ptp(np.argwhere(framed > 60), axis=0)) + 1 in (19, 20, 21)


def test_an_empty_pad_is_no_drawing():
    assert framed_drawing(np.zeros((224, 224, 3), np.uint8), 32) is None


def test_the_recorded_lock_accepts_nine_of_ten_plain_drawings_and_reads_most():
    random, digits = np.random.default_rng(0), list(range(10)) * 10
    found = recorded_run().model("cpu").check([framed_drawing(drawn(digit, random), 32) for digit in digits])
    assert sum(one.decision == "authorized" for one in found) >= 90
    assert sum(one.label == str(digit) for one, digit in zip(found, digits, strict=True)) >= 80
