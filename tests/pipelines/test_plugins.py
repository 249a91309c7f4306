"""Methods, attacks and backbones from outside the package."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from typing import Literal

import distributed
import pytest
import torch
from torch import nn

import domainlock
from domainlock import AdaptMethod, DomainLockError, LockConfig, Losses, Method
from domainlock.locking import METHODS
from domainlock.models.architecture import OWN_MODULES
from domainlock.pipelines.plugins import code_of
from domainlock.runs.catalogue import create_run, find_run
from domainlock.runs.comparing import compare
from domainlock.runs.repeating import as_command
from domainlock.runs.status import Status
from domainlock.runs.sweeps.cell_config import by_id
from domainlock.runs.sweeps.grid import Grid
from domainlock.training.losses import entropy
from tests.helpers import EXAMPLES, command, in_this_process, trained, until
from tests.runs.test_repeating import config_of_command

pytestmark = pytest.mark.usefixtures("own_plugins")

SHORT = {"steps": 20, "batch_size": 8, "image_size": 16}


def scaled(factor):
    class Scaled(Method):
        name = "scaled"

        def losses(self, step):
            batch = step.authorized()
            return Losses(
                {
                    "scaled": factor * step.supervised_loss(*step.logits(batch), batch.labels),
                    "factor": torch.tensor(factor),
                }
            )

    return Scaled


@pytest.mark.slow
def test_the_examples_lock_and_audit_from_the_command_and_their_run_outlives_them(grey, amber, tmp_path):
    folder = shutil.copytree(EXAMPLES, tmp_path / "mine")
    options = ["--set", "steps=160", "--set", "batch_size=16", "--set", "strength=2", "--out", "run", "--json"]
    plugin = ["--plugin", "mine/own_method.py", "--method", "shrug"]
    locked = command("lock", *plugin, "--source", grey, "--unauthorized", amber, *options, cwd=tmp_path)
    assert json.loads(locked.stdout)["network"]["drop_on_unauthorized"] > 0.4
    options = ["--set", "steps=12", "--set", "attacks=recolour", "--set", "recolour.copies=2", "--json"]
    audited = command("audit", "run", "--plugin", "mine/own_attack.py", *options, cwd=tmp_path)
    assert json.loads(audited.stdout)["won_back"] > 0.5

    shutil.rmtree(folder)  # And this process has never loaded them.
    run = find_run(tmp_path / "run")
    assert (run.title, run.config.method.strength, run.config.seen) == ("Shrug: grey against amber", 2, (str(amber),))
    assert run.id in command("runs").stdout and compare([run])[0].variant == "shrug"
    assert {found.decision for found in domainlock.check(run, amber)} == {"unauthorized"}
    assert run.audit.table()[0]["Attack"] == "Recolour and fine-tune" and "shrug" not in METHODS
    assert run.audit.config.settings()["recolour.copies"] == 2
    assert not any(b"own_method" in file.read_bytes() for file in run.path.rglob("*") if file.is_file())


@pytest.mark.slow
def test_a_class_reaches_the_worker_and_must_be_given_again_to_resume(grey):
    run = domainlock.lock(grey, method=scaled(3.0), wait=False, **SHORT | {"steps": 300})
    until(lambda: run.points)
    run.stop()
    assert run.wait().state == "stopped" and run.points[0].losses["factor"] == 3
    assert "no method 'scaled'" in command("resume", run.id).stderr and run.status.state == "stopped"
    with in_this_process():
        assert domainlock.resume(run, plugins=[scaled(3.0)], progress=False).points[-1].step == 300


@pytest.mark.slow
def test_a_sweep_on_a_cluster_gets_the_class_and_trains_again_only_when_it_changes(grey, amber):
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "threads_per_worker": 1}
    grid = {"pairs": [[grey, amber]], "settings": SHORT}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        (first,) = sweep = domainlock.sweep(methods=[scaled(2.0)], scheduler=cluster.scheduler_address, **grid)
    assert first.run.points[0].losses["factor"] == 2
    left = [100 * outcome.accuracy_left for outcome in first.run.result.outcomes.values()]
    assert sweep.to_frame()["Left"].tolist() == pytest.approx(left, abs=1e-3)
    ids = [[*by_id(Grid.of(grid | {"methods": [scaled(factor)]}).cells())] for factor in (2.0, 4.0)]
    assert ids[0] == [first.id] != ids[1]


def test_a_scripts_class_has_the_same_digest_at_every_start():
    script = (EXAMPLES / "own_method.py").read_text() + (
        "from domainlock.pipelines import plugins; plugins.load_plugins(Shrug); print(plugins.code_of(Shrug).digest)"
    )
    script = script.replace("import torch\n", "")  # It is never trained.
    assert len({subprocess.check_output([sys.executable, "-c", "\n" * n + script]) for n in (0, 1)}) == 1


def test_an_installed_package_offers_its_methods_and_a_broken_one_does_no_harm(tmp_path):
    (tmp_path / "mine.py").write_text("import domainlock\nclass Mine(domainlock.Method):\n    name = 'mine'\n")
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[domainlock.plugins]\nbroken = nowhere\nmine = mine\n")
    ended = command("lock", "--source", "mnist-5k", "--method", "?", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert "supervised, mine;" in ended.stderr and "broken cannot be loaded" in ended.stderr


@in_this_process()
def test_an_adaptation_method_of_ones_own(vendor_run):
    class Sharpen(AdaptMethod):
        name = "sharpen"

        def prepare(self, client):
            return {"pool": client.pool(torch.zeros(len(client.features)))}

        def losses(self, step):
            (logits,) = step.logits(step.draw(step.state.pool, "all"))
            return Losses({"entropy": entropy(logits).mean()})

    run = domainlock.adapt(vendor_run, "scanned-digits", method=Sharpen(steps=45), progress=False)
    assert run.points[-1].step == 45 and run.points[-1].losses["entropy"] < run.points[0].losses["entropy"]


def test_a_module_of_ones_own_is_a_backbone_and_is_left_as_it_was(grey, amber, quick):
    torch.manual_seed(0)
    blocks = [nn.Sequential(nn.Conv2d(given, 16, 3, 2), nn.BatchNorm2d(16), nn.ReLU()) for given in (3, 16)]
    module = nn.Sequential(*blocks, nn.Flatten(), nn.Linear(16 * 9, 32), nn.ReLU())
    weight = module[3].weight.clone()
    run = domainlock.lock(grey, amber, backbone=module, learning_rate=3e-3, **quick)
    assert run.result.with_guard.verdict == "locked" and torch.equal(module[3].weight, weight)
    assert domainlock.audit(run, attacks=["remove-guard"], progress=False).setup.unlocked.authorized > 0.9
    OWN_MODULES.clear()
    with pytest.raises(DomainLockError, match="Give it again"):
        domainlock.load(run)
    assert sum(found.label == "spot" for found in domainlock.load(run, plugins=[module]).check(grey / "spot")) > 108


def test_settings_of_any_plain_type_survive_the_command(grey):
    class Plain(Method):
        name = "plain"

        word: str = "[a]"
        widths: list[int] = [1]  # noqa: RUF012
        table: dict[str, float] = {}  # noqa: RUF012
        limit: int | None = 3
        way: Literal["up", "down"] = "up"

    method = Plain(word="[b", widths=[], table={"a": 0.5}, limit=None, way="down")
    run = create_run(LockConfig.from_settings({"source": grey, "method": method}))
    run.write(Status(state="stopped"))
    assert LockConfig.from_settings(run.stored_settings()).method == method
    assert config_of_command(shlex.split(as_command(run).replace("--plugin YOUR_FILE.py", ""))[1:]).method == method


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("class A(Method): name = 'a'; seed: int = 1", "cannot have a setting 'seed'"),
        ("class A(Method): name = 'seal'", "'seal' is built in"),
        ("class A(Method): name = '../a'", "letters, digits"),
        ("class A(Method): pass", "defines no Method"),
        ("class A(Attack): name = 'a'", "needs an access"),
        ("x = 1 / 0", "at line 2. ZeroDivisionError"),
        ("class A(Method): name = 'a'; size: int", "Give a size"),
        ("class A(Method):\n name = 'a'\n def losses(self, step): return step.oops", r"in A\.losses at line 4"),
    ],
)
def test_a_faulty_plugin_is_told_what_is_wrong(source, cause, grey, tmp_path):
    (tmp_path / "faulty.py").write_text(f"from domainlock import Attack, Method\n{source}")
    with pytest.raises(DomainLockError, match=cause):
        domainlock.load_plugins(tmp_path / "faulty.py")
        trained(grey, method="a", **SHORT)
    assert code_of(METHODS["seal"]) is None
