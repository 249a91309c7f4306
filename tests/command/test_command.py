import json
import shlex
import signal
import subprocess
import sys

import pytest

from domainlock.runs.lock_run import LockRun
from domainlock.runs.run import Run
from tests.helpers import command, same_model, until


def test_lock_then_check(grey, amber, tmp_path):
    (tmp_path / "lock.toml").write_text("steps = 9999\nbatch_size = 16\n")
    options = ["--config", "lock.toml", "--set", "steps=160", "--method", "tdso", "--out", "run"]
    locked = command("lock", "--source", grey, "--unauthorized", amber, *options, cwd=tmp_path)
    assert "160 steps of 16" in locked.stdout and "Network alone: locked" in locked.stdout

    (tmp_path / "[red]notes.png").write_text("no image")
    checked = command("check", "run", grey / "down", amber / "down", "[red]notes.png", "--json", cwd=tmp_path)
    lines = [json.loads(line) for line in checked.stdout.splitlines()]
    assert list(lines[0]) == ["file", "decision", "label", "p_value", "reason"]
    assert lines[0]["file"] == str(grey / "down" / "down0.png")
    assert sum(line["label"] == "down" for line in lines[:120]) > 108
    assert [line["decision"] for line in lines[120:]] == ["unauthorized"] * 40 + ["unreadable"]
    assert "[red]notes.png" in command("check", "run", "[red]notes.png", cwd=tmp_path).stdout
    assert LockRun(tmp_path / "run").id in command("runs").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("lock", "Give an authorized domain"),
        ("lock --source nowhere", "no domain 'nowhere'"),
        ("lock --source mnist-5k --set steps", "KEY=VALUE"),
        ("lock --source mnist-5k --device tpu", "no device 'tpu'"),
        ("lock --source mnist-5k --config none.toml", "Cannot read none.toml"),
        ("lock --source not.zip", "as a zip"),
        ("inherit --source mnist-5k --known 3", "two known classes"),
        ("inherit --source mnist-5k --known 3 --known cat", "no class 'cat'"),
        ("inherit --source mnist-5k --split office31", "needs 31 classes"),
        ("inherit --source mnist-5k --negatives blur", "'splice', 'interpolate' or 'suppress'"),
        ("adapt not.zip", "Give a target"),
        ("adapt not.zip --target mnist-5k", "not a DomainLock file"),
        ("check nothing not.png", "no run 'nothing'"),
        ("check not.zip not.png", "not a DomainLock file"),
    ],
)
def test_an_error_is_a_line_without_a_traceback(arguments, cause, tmp_path):
    for name in ("not.zip", "not.png"):
        (tmp_path / name).write_text("text")
    ended = command(*arguments.split(), cwd=tmp_path)
    assert ended.returncode == 1 and cause in ended.stderr
    assert "Traceback" not in ended.stderr and not ended.stdout


@pytest.mark.slow
def test_inherit_rank_and_adapt(grey, amber, tmp_path):
    known = ["--known", "across", "--known", "Down", "--set", "steps=40", "--set", "negative_steps=20"]
    assert "domainlock adapt" in command("inherit", "--source", grey, *known, "--out", "vendor", cwd=tmp_path).stdout
    repeated = shlex.split(command("config", "vendor", "--command", cwd=tmp_path).stdout)
    assert command(*repeated[1:], "--out", "again", cwd=tmp_path).returncode == 0
    assert same_model(Run(tmp_path / "vendor"), Run(tmp_path / "again"))
    assert command("rank", "vendor", "--target", amber, cwd=tmp_path).stdout.split()[1] == "vendor"
    adapted = json.loads(command("adapt", "vendor", "--target", amber, "--json", cwd=tmp_path).stdout)
    assert [sum(row) for row in adapted["confusion"]] == [40, 40, 40]
    assert adapted["after"]["os_star"] > 0.8


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_stops_the_run_and_keeps_its_progress(interrupt, grey, tmp_path):
    run = LockRun(tmp_path / "run")
    arguments = ["lock", "--source", grey, "--set", "steps=1000000", "--out", run.path]
    with subprocess.Popen(
        [sys.executable, "-m", "domainlock", *arguments],
        stderr=subprocess.PIPE,
        text=True,
        # A shell that runs the tests in the background has SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        until(lambda: run.log_file.exists() and run.status.activity == "Training")
        process.send_signal(interrupt)
        assert f"domainlock resume {run.id}" in process.communicate(timeout=60)[1]
    assert run.status.state == "stopped" and run.checkpoint_files
