import numpy as np
from PIL import Image
from sklearn.datasets import load_digits, load_sample_images

from domainlock.models.architecture import COMPACT_CNN, DINOV2
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.plan import make_plan


def plan_for(folder, images, labels, **settings):
    for number, (pixels, label) in enumerate(zip(images, labels, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / str(label) / f"{number}.png")
    return make_plan(LockConfig.from_settings({"source": folder, **settings}).located())


def test_small_digits_in_any_colours_get_the_small_network(tmp_path):
    digits, random = load_digits(), np.random.default_rng(0)
    ink, ground = random.integers(0, 256, (2, 400, 1, 1, 3))
    images = (ground + (ink - ground) * digits.images[:400, ..., None] / 16).astype(np.uint8)
    assert plan_for(tmp_path, images, digits.target[:400]).backbone == COMPACT_CNN


def test_small_photographs_get_a_frozen_pretrained_one(tmp_path):
    photographs, random = load_sample_images().images, np.random.default_rng(0)
    corners = random.integers(0, 390, (300, 2))
    images = [photographs[n % 2][top : top + 32, left : left + 32] for n, (top, left) in enumerate(corners)]
    plan = plan_for(tmp_path, images, np.arange(300) % 6)
    assert (plan.backbone, plan.frozen, plan.image_size) == (DINOV2, True, 112)
