"""The attacks that train nothing, each against a small network in which just its kind of lock was planted."""

from types import SimpleNamespace

import pytest
import torch

from domainlock.attacks.align import Align, Wake
from domainlock.attacks.attack import Attacker, Sample, Start
from domainlock.attacks.prune import Prune
from domainlock.models.architecture import Architecture
from domainlock.models.device import Device
from domainlock.models.network import Network
from domainlock.progress import silent

LABELS = torch.arange(60) % 2
NOISE = 0.05 * torch.randn(60, 3, generator=torch.Generator().manual_seed(0))


def accuracy_after(attack, hidden, output, offset, strength=1.0):
    """Features are two class columns and a domain column. `offset` is added to the unauthorized ones."""
    network = Network(Architecture(backbone="small-cnn", image_size=16, frozen=True, classes=2))
    head = network.head
    head.centre, head.spread = torch.zeros(3), torch.ones(3)
    head.hidden, head.output = torch.nn.Linear(3, 3, False), torch.nn.Linear(3, 2, False)
    head.hidden.weight.data, head.output.weight.data = torch.tensor(hidden), torch.tensor(output)
    authorized = torch.eye(3)[LABELS] + NOISE
    samples = [Sample(rows, LABELS) for rows in (authorized, authorized + torch.tensor(offset))]
    sampler, start = SimpleNamespace(device=Device.choose("cpu", False)), Start(network, lambda rows: rows, None)
    attacker = Attacker(None, 2, *samples, sampler, silent, start, strength)
    assert attacker.classify(samples[1].images).eq(LABELS).float().mean() == 0.5
    ((_, classify),) = attack.run(attacker)
    return classify(samples[1].images).eq(LABELS).float().mean()


@pytest.mark.parametrize("attack", [Align(), Wake()])
def test_aligning_undoes_a_lock_that_goes_by_a_shift_of_the_features(attack):
    silenced = [[1.0, 0, -1], [0, 1, -1], [0, 0, 0]]
    assert accuracy_after(attack, silenced, [[1.0, 0, 0], [0, 1, 0]], [0, 0, 5.0]) == 1


def test_pruning_undoes_a_lock_that_lives_in_a_unit_of_its_own():
    shouted_down = [[1.0, 0, 1], [0, 1, 0]]
    assert accuracy_after(Prune(), torch.eye(3).tolist(), shouted_down, [0, 0, 5.0], strength=0.5) == 1
