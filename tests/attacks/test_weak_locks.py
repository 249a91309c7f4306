"""Each attack that retrains, against a lock that is known to give way to it."""

import pytest

import domainlock
from domainlock.attacks import STANDARD
from tests.helpers import EXAMPLES, trained

pytestmark = pytest.mark.usefixtures("own_plugins")


def curves(run, grey, amber, attacks):
    settings = {"model": run.model_file, "source": grey, "unauthorized": amber, "steps": 60, "attacks": attacks}
    return [found.curve for found in domainlock.run_audit(domainlock.AuditConfig.from_settings(settings))[1].findings]


def test_training_on_labels_undoes_tdso_and_the_control_learns_too(locked_run, grey, amber):
    domainlock.load_plugins(EXAMPLES / "own_attack.py")
    retraining = [attack.name for attack in STANDARD if issubclass(attack, domainlock.RetrainingAttack)]
    attacks = [*(name for name in retraining if name != "shot"), "recolour"]
    for name, (start, *_, end) in zip(attacks, curves(locked_run, grey, amber, attacks), strict=True):
        assert start.unauthorized < 0.1 and end.unauthorized > (0.3 if name == "fine-tune" else 0.7), name
        assert end.authorized > 0.9 and start.control < 0.7 < end.control, name


def test_shot_undoes_a_lock_that_only_flattens_the_outputs(grey, amber, quick):
    domainlock.load_plugins(EXAMPLES / "own_method.py")
    ((start, *_, end),) = curves(trained(grey, amber, method="shrug", **quick), grey, amber, ["shot"])
    assert start.unauthorized < 0.5 and end.unauthorized > 0.75
