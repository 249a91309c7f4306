import pytest
import torch

from domainlock.evaluation.rereading import Rereading

LABELS = torch.arange(600) % 5
RIGHT, SHIFTED = torch.eye(5)[LABELS], torch.eye(5)[(LABELS + 2) % 5]
NOISE = torch.rand(600, 5, generator=torch.Generator().manual_seed(0))


def reread(logits):
    return float((Rereading.fit(logits[:300], LABELS[:300]).apply(logits[300:]) == LABELS[300:]).float().mean())


@pytest.mark.parametrize(
    "logits",
    [SHIFTED, RIGHT + 2 * torch.eye(5)[(LABELS + 1 + (4 * NOISE[:, 0]).long()) % 5], NOISE - RIGHT],
    ids=["shifted", "runner-up", "least likely"],
)
def test_wrong_answers_that_follow_a_rule_are_undone(logits):
    assert not (logits.argmax(1) == LABELS).any() and reread(logits) == 1


def test_faint_outputs_under_a_fixed_answer_are_read_and_noise_is_not():
    assert reread(0.01 * RIGHT + torch.arange(5)) == 1
    assert reread(NOISE) == pytest.approx(0.2, abs=0.07)
