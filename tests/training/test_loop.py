import copy

import pytest
import torch
from torch import nn
from torchvision.transforms.functional import adjust_brightness, hflip

from domainlock.locking import METHODS
from domainlock.locking.gntl import Gntl
from domainlock.models.architecture import Architecture
from domainlock.models.device import Device
from domainlock.models.network import Network
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.progress import silent
from domainlock.training.augment import random_affine, vary
from domainlock.training.batches import Pool, Sampler
from domainlock.training.losses import Losses
from domainlock.training.method import Method
from domainlock.training.optimiser import Schedule
from domainlock.training.side_by_side import SideBySide, TrainingData
from domainlock.training.trainer import Trainer

CPU = Device.choose("cpu")
GPUS = [
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs MPS")),
]


LABELS = torch.arange(48) % 3
NOISE = torch.rand(48, 16, 16, 3, generator=torch.Generator().manual_seed(0))
IMAGES = (100 * NOISE + 150 * torch.eye(3)[LABELS, None, None]).byte()


class Adversarial(Method):
    """Owns a critic with its optimiser, a parameter, a running mean, images, and an inner loop."""

    name = "adversarial"
    trains_on_unauthorized = True

    def prepare(self, data):
        critic, scale = (
            data.device.place(nn.Linear(data.width, 1)),
            nn.Parameter(torch.ones((), device=data.device.where)),
        )
        optimisers = {"inner": torch.optim.Adam(critic.parameters()), "outer": torch.optim.SGD([scale], 0.1, 0.9)}
        return {"critic": critic, "scale": scale, "dark": data.pool(data.images[:] // 2), **optimisers}

    def update(self, step):
        state, source = step.state, step.authorized()
        output = step.read(torch.cat([source.inputs, step.draw(state.dark, "dark").inputs]))
        for _ in range(2):
            state.inner.zero_grad()
            (state.critic(output.embedding.detach()) - 1).square().mean().backward()
            state.inner.step()
        state.mean = 0.9 * getattr(state, "mean", 0) + 0.1 * output.embedding.detach().mean()
        supervised = step.supervised_loss(state.scale * output.logits[:8], source.labels)
        fool = 0.01 * (state.critic(output.embedding) - state.mean).square().mean()
        return step.minimise(Losses({"supervised": supervised, "fool": fool}), state.outer)


class Untrained(Gntl):
    """Its GAN has tests of its own."""

    def prepare(self, data):
        return {"generated": data.pool(IMAGES.flip(3), LABELS)}


ALL = METHODS | {Adversarial.name: Adversarial}


def trainer_for(name, device=CPU, steps=12):
    def pool(inputs):
        return Pool(inputs.to(device.where), LABELS.to(device.where))

    torch.manual_seed(0)
    method = Untrained() if name == "gntl" else ALL[name]()
    architecture = Architecture(backbone="small-cnn", image_size=16, frozen=False, classes=3)
    data = TrainingData(
        pool(IMAGES),
        pool(255 - IMAGES),
        IMAGES,
        3,
        128,
        device,
        lambda _: silent,
        lambda rows, _: rows[:].to(device.where),
    )
    module = device.place(Network(architecture)).trainable()
    return SideBySide(module, Schedule(steps, 1e-3, 0.01), Sampler(device, 0, 8, random_affine), data, method)


def advanced(trainer, steps):
    for _ in range(steps):
        trainer.advance()
    return trainer


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[key], second[key]) for key in first)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.filterwarnings("ignore:.*non-meta parameter")
def test_no_step_waits_for_the_device(name, monkeypatch):
    """On the meta device, reading a value or mixing in a CPU tensor raises. It has no fused optimiser."""
    monkeypatch.setattr("domainlock.training.optimiser.adamw", lambda *_, **__: None)
    losses = advanced(trainer_for(name, Device(torch.device("meta"), torch.float32)), 5).advance()
    assert all(term.is_meta for term in losses.terms.values())


@pytest.mark.parametrize("name", ALL)
def test_the_baseline_is_exactly_a_supervised_run(name):
    trainer, plain = advanced(trainer_for(name), 12), advanced(trainer_for("supervised"), 12)
    expected, baseline, locked = (one.module.state_dict() for one in (plain, trainer.baseline, trainer))
    assert same(baseline, expected)
    assert same(locked, expected) == (name == "supervised")


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("pause", [1, 3, 7])
def test_a_restored_trainer_goes_on_exactly(name, pause, tmp_path):
    write_tensors(tmp_path / "state", advanced(trainer_for(name), pause).state_dict())
    (resumed := trainer_for(name)).load_state_dict(read_tensors(tmp_path / "state")[0])
    assert same(advanced(resumed, 12 - pause).state_dict(), advanced(trainer_for(name), 12).state_dict())


def test_a_methods_own_parameters_learn():
    before, after = trainer_for("adversarial").state, advanced(trainer_for("adversarial"), 3).state
    assert after.scale != before.scale and not torch.equal(after.critic.weight, before.critic.weight)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("gpu", GPUS)
def test_a_gpu_learns(name, gpu):
    trainer = trainer_for(name, Device.choose(gpu), steps=80)
    first = float(trainer.advance().terms["supervised"].detach())
    assert float(advanced(trainer, 78).advance().terms["supervised"].detach()) < first / 2


def plain_trainer(module, dtype, loss):
    sampler = Sampler(Device(torch.device("cpu"), dtype), 0, 8)
    return Trainer(module, Schedule(10, 0.01, 0.1), sampler, lambda step: step.minimise(Losses({"loss": loss()})))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_the_trainer_takes_the_steps_of_torchs_adamw(dtype):
    ours, inputs = nn.Linear(4, 2), torch.randn(8, 4)
    theirs = copy.deepcopy(ours)
    advanced(plain_trainer(ours, dtype, lambda: ours(inputs).square().mean()), 5)
    optimiser = torch.optim.AdamW(theirs.parameters(), 0.01, weight_decay=0.1)
    for _ in range(5):
        optimiser.zero_grad()
        theirs(inputs).square().mean().backward()
        optimiser.step()
    torch.testing.assert_close(ours.weight, theirs.weight)


def test_a_float16_step_that_overflows_is_skipped():
    module = nn.Linear(4, 2)
    before = module.weight.clone()
    plain_trainer(module, torch.float16, lambda: module(torch.ones(4)).sum() * 1e38).advance()
    assert torch.equal(module.weight, before)


def test_an_epoch_draws_every_image_once():
    pool, sampler = Pool(torch.zeros(10, 2), torch.arange(10)), Sampler(CPU, 0, 4, random_affine)
    drawn = torch.cat([sampler.draw(pool, "first", step).labels for step in range(5)]).tolist()
    assert sorted(drawn[:10]) == sorted(drawn[10:]) == list(range(10))
    assert drawn[:10] != drawn[10:]


def test_random_affine_moves_pixels_as_asked():
    images = torch.randint(256, (1, 25, 25, 3), dtype=torch.uint8)
    amounts = torch.zeros(4, 1, 1, 1)
    assert torch.equal(random_affine(images, amounts), images)
    amounts[2] = 1
    assert torch.equal(random_affine(images, amounts)[:, :-2], images[:, 2:])


def test_the_papers_flip_and_colour_jitter_agree_with_torchvision():
    images = torch.randint(80, 150, (1, 9, 9, 3), dtype=torch.uint8)
    amounts = torch.tensor([0, 0, 0, 0, 1, 0.5, 0, 0]).view(8, 1, 1, 1)
    expected = adjust_brightness(hflip(images.permute(0, 3, 1, 2)), 1.2).permute(0, 2, 3, 1)
    assert (vary(images, amounts, mirror=True).int() - expected).abs().max() <= 1
