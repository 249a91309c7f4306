import os
import shutil
import signal
import sys
from functools import partial
from pathlib import Path

import psutil
import pytest

import domainlock
from domainlock.errors import RunError
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.runs.lock_run import LockRun
from tests.helpers import in_this_process, same_model, trained, until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full or prlimit")


@pytest.fixture(scope="module")
def unbroken(grey, amber, quick):
    return trained(grey, amber, **quick)


def stopped_early(*domains, **settings):
    run = domainlock.lock(*domains, wait=False, **settings)
    until(lambda: run.points)
    run.stop()
    assert run.wait().state == "stopped"
    return run


def test_a_stopped_run_resumes_to_the_same_model(unbroken, grey, amber, quick):
    run = stopped_early(grey, amber, **quick)
    assert 0 < run.points[-1].step < quick["steps"]
    with pytest.raises(RunError, match="domainlock resume"):
        domainlock.load(run)
    domainlock.resume(run.id, progress=False)
    assert same_model(run, unbroken)
    assert [point.step for point in run.points] == [point.step for point in unbroken.points]
    with pytest.raises(RunError, match="nothing to resume"):
        domainlock.resume(run)


def test_a_run_that_an_earlier_release_stopped_trains_again_and_says_so(unbroken, grey, amber, quick):
    run = stopped_early(grey, amber, **quick)
    state, header = read_tensors(file := run.checkpoint_files[0])
    del header["setup"]["tolerance"]
    write_tensors(file, {"done": state["done"]}, **header)
    with in_this_process():
        assert same_model(domainlock.resume(run, progress=False), unbroken)
    assert "earlier release" in run.status.notes[0]


def test_a_killed_worker_fails_its_run_alone_and_can_resume(unbroken, grey, amber, quick):
    run = stopped_early(grey, amber, **quick)
    saved = len(run.points)
    domainlock.resume(run, wait=False)
    until(lambda: len(run.points) > saved)
    os.kill(run.status.pid, signal.SIGKILL)
    status = run.wait()
    assert status.state == "failed" and "killed" in status.cause
    assert unbroken.status.state == "finished"
    with in_this_process():
        domainlock.resume(run, progress=False)
    assert same_model(run, unbroken)
    assert len(run.points) == len(unbroken.points)


def test_a_second_run_waits_its_turn(grey, quick):
    first = domainlock.lock(grey, wait=False, **quick | {"steps": 10**6})
    until(lambda: first.status.activity == "Training")
    second = domainlock.lock(grey, wait=False, **quick | {"steps": 2})
    until(lambda: second.status.state == "queued")
    os.kill(first.status.pid, signal.SIGTERM)
    assert (first.wait().state, second.wait().state) == ("stopped", "finished")


def test_changed_images_are_noticed_on_resume_even_with_a_damaged_setup(grey, quick, tmp_path):
    source = shutil.copytree(grey, tmp_path / "grey")
    run = stopped_early(source, **quick)
    (source / "spot" / "spot0.png").unlink()
    (run.path / "setup.json").write_text("{")
    with pytest.raises(RunError, match="images have changed"):
        domainlock.resume(run, progress=False)


def test_a_damaged_checkpoint_is_never_trained_on(unbroken, grey, amber, quick, tmp_path):
    run = stopped_early(grey, amber, **quick)
    cut = LockRun(shutil.copytree(run, tmp_path / "cut"))
    whole = (file := run.checkpoint_files[0]).read_bytes()
    file.write_bytes(whole[:-9000] + bytes(100) + whole[-8900:])
    cut.checkpoint_files[0].write_bytes(whole[:-9000])
    for damaged in (run, cut):
        with in_this_process():
            assert same_model(domainlock.resume(damaged, progress=False), unbroken)
        assert "checkpoint was damaged" in damaged.status.notes[0]


@linux_only
def test_a_full_disk_is_named_and_the_run_can_resume(grey, quick):
    run = domainlock.lock(grey, wait=False, **quick | {"steps": 2})
    (run.path / "reserve").symlink_to(Path("/dev/full"))
    assert "disk is full" in run.wait().cause
    assert domainlock.resume(run, progress=False).status.state == "finished"


@linux_only
def test_exhausted_memory_is_named(grey, quick):
    run = domainlock.lock(grey, method="supervised", wait=False, **quick | {"batch_size": 65536, "image_size": 160})
    until(lambda: run.status.pid)
    psutil.Process(run.status.pid).rlimit(psutil.RLIMIT_DATA, (4 << 30, 4 << 30))
    assert "Memory ran out" in run.wait().cause


@in_this_process()
def test_divergence_is_a_failure_on_any_step(grey, vendor_run, quick):
    for start in (
        partial(domainlock.lock, grey, learning_rate=1e30, **quick),
        partial(domainlock.lock, grey, learning_rate=1e30, **quick | {"steps": 1}),
        partial(domainlock.inherit, grey, steps=5, negative_steps=1, negative_count=99, negative_learning_rate=1e39),
        partial(domainlock.adapt, vendor_run, grey, steps=1, learning_rate=1e30),
    ):
        assert "diverged" in (run := start(wait=False)).wait().cause
        assert not run.model_file.exists()
