import os
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest

import domainlock
from domainlock.errors import RunError
from domainlock.runs.catalogue import create_run, find_run, list_runs
from domainlock.runs.launch import wait
from domainlock.runs.lock.config import LockConfig
from domainlock.runs.records import Status
from tests.helpers import same_model, until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full or prlimit")


def stopped_early(*domains, **settings):
    run = domainlock.lock(*domains, wait=False, **settings)
    until(lambda: run.points)
    run.stop()
    assert wait(run).state == "stopped"
    return run


def test_a_stopped_run_resumes_to_the_same_model(sealed_run, grey, amber, quick):
    run = stopped_early(grey, amber, **quick)
    assert 0 < run.points[-1].step < quick["steps"]
    with pytest.raises(RunError, match="domainlock resume"):
        domainlock.load(run)
    domainlock.resume(run.id, progress=False)
    assert same_model(run, sealed_run)
    assert [point.step for point in run.points] == [point.step for point in sealed_run.points]
    with pytest.raises(RunError, match="nothing to resume"):
        domainlock.resume(run)


def test_a_killed_worker_fails_its_run_alone_and_can_resume(sealed_run, grey, amber, quick):
    run = stopped_early(grey, amber, **quick)
    saved = len(run.points)
    domainlock.resume(run, wait=False)
    until(lambda: len(run.points) > saved)
    os.kill(run.status.pid, signal.SIGKILL)
    status = wait(run)
    assert status.state == "failed" and "killed" in status.cause
    assert sealed_run.status.state == "finished"
    domainlock.resume(run, progress=False)
    assert same_model(run, sealed_run)
    assert len(run.points) == len(sealed_run.points)


def test_a_second_run_waits_its_turn(grey, quick):
    first = domainlock.lock(grey, wait=False, **quick | {"steps": 10**6})
    until(lambda: first.status.activity == "Training")
    second = domainlock.lock(grey, wait=False, **quick)
    until(lambda: second.status.state == "queued")
    os.kill(first.status.pid, signal.SIGTERM)
    assert (wait(first).state, wait(second).state) == ("stopped", "finished")


def test_changed_images_are_noticed_on_resume(grey, quick, tmp_path):
    source = shutil.copytree(grey, tmp_path / "grey")
    run = stopped_early(source, **quick)
    (source / "spot" / "spot0.png").unlink()
    with pytest.raises(RunError, match="images have changed"):
        domainlock.resume(run, progress=False)


@linux_only
def test_a_full_disk_is_named_and_the_run_can_resume(grey, quick):
    run = domainlock.lock(grey, wait=False, **quick)
    (run.path / "reserve").symlink_to(Path("/dev/full"))
    assert "disk is full" in wait(run).cause
    assert domainlock.resume(run, progress=False).status.state == "finished"


@linux_only
def test_exhausted_memory_is_named(grey, quick):
    run = domainlock.lock(grey, wait=False, **quick | {"batch_size": 65536, "image_size": 256})
    until(lambda: run.status.pid)
    psutil.Process(run.status.pid).rlimit(psutil.RLIMIT_DATA, (4 << 30, 4 << 30))
    assert "Memory ran out" in wait(run).cause


def test_divergence_is_a_failure(grey, quick):
    with pytest.raises(RunError, match="diverged"):
        domainlock.lock(grey, learning_rate=1e30, **quick)


def test_a_folder_in_use_is_left_alone(grey, tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(RunError, match="already in use"):
        domainlock.lock(grey, out=tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_run_kept_elsewhere_is_listed_until_it_is_damaged(sealed_run, grey, tmp_path):
    run = create_run(LockConfig.from_settings({"source": grey}), tmp_path / "out")
    run.write(Status(state="stopped"))
    assert run in list_runs() and find_run(run.id) == run
    (run.path / "config.json").write_text("{")
    assert run not in list_runs() and sealed_run in list_runs()
