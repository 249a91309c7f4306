import copy
import functools
from pathlib import Path

import pytest
import torch
from torch import nn
from torchvision.transforms.functional import adjust_brightness, hflip

from domainlock.locking import METHODS
from domainlock.locking.supervised import Supervised
from domainlock.models.architecture import Architecture
from domainlock.models.network import Network
from domainlock.training.augment import jiggle, vary
from domainlock.training.batches import Pool, Sampler
from domainlock.training.device import Device
from domainlock.training.learner import Learner, Schedule
from domainlock.training.side_by_side import Trainer
from domainlock.training.step import Material
from domainlock.training.workshop import Workshop

CPU = Device.choose("cpu")
GPUS = [
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs MPS")),
]


LABELS = torch.arange(48) % 3
NOISE = torch.rand(48, 16, 16, 3, generator=torch.Generator().manual_seed(0))
IMAGES = (100 * NOISE + 150 * torch.eye(3)[LABELS, None, None]).byte()


@functools.cache
def method_and_images(name):
    method = METHODS[name](**{"gan_steps": 1} if name == "gntl" else {})
    return method, method.make_images(Workshop(IMAGES, LABELS, 16, False, CPU, lambda *_: None))


def trainer_for(name, device=CPU, steps=12):
    def pool(inputs, labels):
        return Pool(inputs.to(device.where), labels.to(device.where, copy=True))

    method, made = method_and_images(name)
    torch.manual_seed(0)
    architecture = Architecture(backbone="small-cnn", image_size=16, frozen=False, classes=3, refuses=method.refuses)
    made = {kind: pool(images.inputs, images.labels) for kind, images in made.items()}
    return Trainer(
        device.place(Network(architecture)).trainable(),
        method,
        Supervised(),
        Schedule(steps, 1e-3, 0.01),
        Sampler(device, 0, 8, jiggle),
        Material(pool(IMAGES, LABELS), pool(255 - IMAGES, LABELS), made),
    )


def advanced(trainer, steps):
    for _ in range(steps):
        trainer.advance()
    return trainer


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[key], second[key]) for key in first)


@pytest.mark.parametrize("name", METHODS)
def test_no_step_waits_for_the_device(name, monkeypatch):
    """On the meta device, reading a value or mixing in a CPU tensor raises. It has no fused optimiser."""
    monkeypatch.setattr("domainlock.training.learner.adamw", lambda *_, **__: None)
    losses = advanced(trainer_for(name, Device(torch.device("meta"), torch.float32)), 5).advance()
    assert all(term.is_meta for term in losses.terms.values())


@pytest.mark.parametrize("name", METHODS)
def test_the_baseline_is_exactly_a_supervised_run(name):
    trainer, plain = advanced(trainer_for(name), 12), advanced(trainer_for("supervised"), 12)
    expected = plain.locked.module.state_dict()
    baseline, locked = (learner.module.state_dict() for learner in (trainer.baseline, trainer.locked))
    assert same({key: baseline[key] for key in expected}, expected)
    assert not any(baseline[key].any() for key in baseline.keys() - expected.keys())  # So it never refuses.
    assert same({key: locked[key] for key in expected}, expected) == (name == "supervised")


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("pause", [1, 3, 7])
def test_a_restored_trainer_goes_on_exactly(name, pause):
    resumed = trainer_for(name)
    resumed.restore(advanced(trainer_for(name), pause).state())
    assert same(advanced(resumed, 12 - pause).state(), advanced(trainer_for(name), 12).state())


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("gpu", GPUS)
def test_a_gpu_learns(name, gpu):
    trainer = trainer_for(name, Device.choose(gpu), steps=80)
    first = float(trainer.advance().terms["supervised"].detach())
    assert float(advanced(trainer, 78).advance().terms["supervised"].detach()) < first / 2


def test_the_method_in_the_docs_trains(monkeypatch):
    page, example = (Path(__file__).parents[2] / "docs/extending.md").read_text("utf-8"), {"__name__": __name__}
    exec(page.split("```python")[1].split("```")[0], example)
    monkeypatch.setitem(METHODS, "shrug", example["Shrug"])
    trainer = trainer_for("shrug", steps=60)
    first = trainer.advance().total()
    assert advanced(trainer, 58).advance().total() < first / 2


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_the_learner_takes_the_steps_of_torchs_adamw(dtype):
    ours, inputs = nn.Linear(4, 2), torch.randn(8, 4)
    theirs = copy.deepcopy(ours)
    learner = Learner(ours, Device(torch.device("cpu"), dtype), weight_decay=0.1)
    optimiser = torch.optim.AdamW(theirs.parameters(), 0.01, weight_decay=0.1)
    for _ in range(5):
        learner.descend(ours(inputs).square().mean(), 0.01)
        optimiser.zero_grad()
        theirs(inputs).square().mean().backward()
        optimiser.step()
    torch.testing.assert_close(ours.weight, theirs.weight)


def test_a_float16_step_that_overflows_is_skipped():
    module = nn.Linear(4, 2)
    before = module.weight.clone()
    Learner(module, Device(torch.device("cpu"), torch.float16), 0).descend(module(torch.ones(4)).sum() * 1e38, 1)
    assert torch.equal(module.weight, before)


def test_an_epoch_draws_every_image_once():
    pool, sampler = Pool(torch.zeros(10, 2), torch.arange(10)), Sampler(CPU, 0, 4, jiggle)
    drawn = torch.cat([sampler.draw(pool, "first", step).labels for step in range(5)]).tolist()
    assert sorted(drawn[:10]) == sorted(drawn[10:]) == list(range(10))
    assert drawn[:10] != drawn[10:]


def test_jiggle_moves_pixels_as_asked():
    images = torch.randint(256, (1, 25, 25, 3), dtype=torch.uint8)
    amounts = torch.zeros(4, 1, 1, 1)
    assert torch.equal(jiggle(images, amounts), images)
    amounts[2] = 1
    assert torch.equal(jiggle(images, amounts)[:, :-2], images[:, 2:])


def test_the_papers_flip_and_colour_jitter_agree_with_torchvision():
    images = torch.randint(80, 150, (1, 9, 9, 3), dtype=torch.uint8)
    amounts = torch.tensor([0, 0, 0, 0, 1, 0.5, 0, 0]).view(8, 1, 1, 1)
    expected = adjust_brightness(hflip(images.permute(0, 3, 1, 2)), 1.2).permute(0, 2, 3, 1)
    assert (vary(images, amounts, mirror=True).int() - expected).abs().max() <= 1
