"""Each attack that retrains, against a lock that is known to give way to it."""

import pytest
import torch

import domainlock
from tests.helpers import EXAMPLES, trained

pytestmark = pytest.mark.usefixtures("own_plugins")


def curves(run, grey, amber, attacks):
    settings = {"model": run.model_file, "source": grey, "unauthorized": amber, "steps": 32, "attacks": attacks}
    return [found.curve for found in domainlock.run_audit(domainlock.AuditConfig.from_settings(settings))[1].findings]


def test_training_undoes_tdso_and_the_control_starts_trained(locked_run, grey, amber):
    domainlock.load_plugins(EXAMPLES / "own_attack.py")
    attacks = ["fine-tune-reset", "transntl", "few-shot-5", "recolour"]
    for name, (start, *_, end) in zip(attacks, curves(locked_run, grey, amber, attacks), strict=True):
        assert start.unauthorized < 0.1 and end.unauthorized > 0.7, name
        assert end.authorized > 0.9 and start.control > 0.5, name


def test_distilling_starts_from_nothing_and_leaves_no_lock(locked_run, grey, amber):
    ((start, *_, end),) = curves(locked_run, grey, amber, ["distil"])
    assert start.authorized < 0.7 < end.unauthorized


def test_shot_undoes_a_lock_that_only_flattens_the_outputs(grey, amber, quick):
    domainlock.load_plugins(EXAMPLES / "own_method.py")
    ((start, *_, end),) = curves(trained(grey, amber, method="shrug", **quick), grey, amber, ["shot"])
    assert start.unauthorized < 0.8 and end.unauthorized > 0.95


def test_an_attack_counts_at_its_best_strength(locked_run, grey, amber):
    class Guess(domainlock.Attack):
        name, access, strengths = "guess", "answers", (0.0, 1.0, 2.0)

        def run(self, attacker):
            seen, labels = attacker.unauthorized.images.amax(3).flatten(1).float(), attacker.unauthorized.labels

            def nearest(images):
                return labels[torch.cdist(images.amax(3).flatten(1).float(), seen).argmin(1)]

            yield 0, lambda images: (nearest(images) + (attacker.strength != 1)) % 3

    ((best,),) = curves(locked_run, grey, amber, [Guess])
    assert best.unauthorized > 0.9
