import subprocess
import sys

import numpy as np
import pytest

from domainlock.errors import ConfigError
from domainlock.locking import METHODS
from domainlock.pipelines.lock.config import DEMO, LockConfig
from domainlock.pipelines.open_set.config import InheritConfig
from domainlock.pipelines.plan import make_plan
from domainlock.pipelines.settings import settings_from
from tests.helpers import make_domain


@pytest.mark.parametrize("method", METHODS)
def test_a_config_survives_its_own_settings(method):
    config = LockConfig.from_settings(DEMO | {"method": method, "steps": "7", "preset": "paper"})
    assert LockConfig.from_settings(config.settings()) == config
    assert config.steps == 7


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "magic"}, "no method 'magic'"),
        ({"stpes": 3}, "no setting 'stpes'"),
        ({"radius": 3}, "no setting 'radius' for seal"),
        ({"steps": 0}, "steps: .*greater"),
        ({"learning_rate": "nan"}, "learning_rate"),
        ({"method": "tdso", "unauthorized": []}, "needs an unauthorized domain"),
        ({"method": "cuti", "frozen": True}, "cannot be frozen"),
        ({"source": []}, "Give an authorized domain"),
        ({"evaluate_on": "mnist-5k"}, "two roles"),
        ({"backbone": "small-cnn", "frozen": True}, "no pretrained weights"),
    ],
)
def test_a_bad_setting_is_named(settings, cause):
    with pytest.raises(ConfigError, match=cause):
        LockConfig.from_settings(DEMO | settings).located()


def test_a_toml_file_from_notepad_with_relative_paths(tmp_path):
    (tmp_path / "mine").mkdir()
    file = tmp_path / "lock.toml"
    file.write_bytes('\ufeffsource = "mine"\r\nunauthorized = ["mnist-5k"]\r\nsilence = 2\r\n'.encode())
    config = LockConfig.from_settings(settings_from(file, {})).located()
    assert (config.locations, config.method.silence) == ([str(tmp_path / "mine"), "mnist-5k"], 2)


@pytest.mark.parametrize(
    ("side", "settings", "expected"),
    [
        (28, {}, ("compact-cnn", False, 32, 64, 6e-3)),
        (200, {}, ("vit_small_patch14_dinov2.lvd142m", True, 168, 64, 2e-3)),
        (28, {"preset": "paper"}, ("vgg11.tv_in1k", False, 32, 32, 5e-5)),
        (200, {"preset": "paper"}, ("resnet50.tv_in1k", False, 224, 32, 5e-5)),
        (28, {"backbone": "dinov2-small"}, ("vit_small_patch14_dinov2.lvd142m", True, 112, 64, 2e-3)),
        (200, {"method": "cuti", "unauthorized": "mnist-5k"}, ("resnet50.tv_in1k", False, 224, 32, 1e-4)),
        (200, {"backbone": "efficientnet_b1"}, ("efficientnet_b1", True, 240, 64, 2e-3)),
        (200, {"frozen": False, "image_size": 96}, ("resnet50.tv_in1k", False, 96, 32, 1e-4)),
    ],
)
def test_the_plan_suits_the_data(tmp_path, side, settings, expected):
    plan = make_plan(LockConfig.from_settings({"source": make_domain(tmp_path, per_class=8, size=side)} | settings))
    assert (plan.backbone, plan.frozen, plan.image_size, plan.batch_size, plan.learning_rate) == expected


def test_the_form_and_the_command_can_read_settings_without_torch():
    script = "import sys, domainlock.command.verbs, domainlock.api; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("known", ["0, 1,2", [0, 1, 2], range(3), np.arange(3)])
def test_classes_may_be_given_as_any_sequence(known):
    assert InheritConfig.from_settings({"source": "mnist-5k", "known": known}).known == ("0", "1", "2")
