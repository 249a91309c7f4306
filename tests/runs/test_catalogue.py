"""Making, finding, moving and deleting runs. No worker is started: a stand-in writes the run's id as its result."""

import os
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule

from domainlock.data.uploads import keep_archive
from domainlock.errors import DataError, RunError
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.open_set.config import AdaptConfig, InheritConfig
from domainlock.runs.catalogue import create_run, find_run, list_runs, model_file_of, recorded_run
from domainlock.runs.deleting import delete_runs, delete_upload, runs_on_upload
from domainlock.runs.lock_run import LockRun
from domainlock.runs.run import Run
from domainlock.runs.status import Status
from domainlock.storage import runs_folder

CONFIG = LockConfig.from_settings({"source": "mnist-5k"})


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("DOMAINLOCK_HOME", str(tmp_path / "home"))


def stopped(config=CONFIG, out=None):
    (run := create_run(config, out)).write(Status(state="stopped"))
    return run


def finish(run):
    run.model_file.write_text(run.id)
    run.write(recorded_run().result.model_copy(update={"rate_warning": run.id}))
    run.write(Status(state="finished"))


class Shuffling(RuleBasedStateMachine):
    runs, places = Bundle("runs"), st.sampled_from(["a", "b", "home/runs/c"])

    def __init__(self):
        super().__init__()
        self.folder, self.made, self.patch = Path(tempfile.mkdtemp()).resolve(), [], pytest.MonkeyPatch()
        self.patch.setenv("DOMAINLOCK_HOME", str(self.folder / "home"))
        self.patch.setattr(Run, "spawn", lambda run, _: finish(type(run)(run.path)))

    def teardown(self):
        self.patch.undo()
        shutil.rmtree(self.folder)

    @rule(target=runs, out=st.none() | places, state=st.sampled_from(["starting", "stopped", "finished"]))
    def create(self, out, state):
        is_free = out and not (self.folder / out).exists()
        self.made.append(run := stopped(out=self.folder / out if is_free else None))
        run.write(Status(state=state))
        if state == "finished":
            finish(run)
        return run

    @rule(run=runs, to=places | runs.map(lambda run: run.path))
    def move(self, run, to):
        if run.path.exists() and not (self.folder / to).exists():
            run.path.rename(self.folder / to)

    @rule(run=runs, by_id=st.booleans(), act=st.sampled_from([Run.stop, Run.resume, lambda run: delete_runs([run])]))
    def stop_resume_or_delete(self, run, by_id, act):
        def others():
            found = [LockRun(file.parent) for file in self.folder.rglob("config.json")]
            return {other.id: (other.status.state, other.stop_file.exists()) for other in found if other.id != run.id}

        before = others()
        with suppress(RunError):
            act(find_run(run.id) if by_id else run)
        assert others() == before

    @invariant()
    def an_id_gives_its_own_result_or_none(self):
        for run in self.made:
            for reference in (run.id, run):
                with suppress(RunError):
                    assert find_run(reference).result.rate_warning == model_file_of(reference).read_text() == run.id
            with suppress(RunError):
                assert run.result.rate_warning == run.id
        assert all(find_run(run.id).path == run.path for run in list_runs())


TestShuffling = Shuffling.TestCase
TestShuffling.settings = settings(stateful_step_count=15, max_examples=25)


def test_of_runs_that_start_at_once_in_one_folder_only_one_does(tmp_path, monkeypatch):
    together, mkdir = threading.Barrier(4), Path.mkdir

    def mkdir_together(path, *mode, **options):
        if path.name == "out" and not path.exists():  # Each has found the folder free by now.
            together.wait(10)
        mkdir(path, *mode, **options)

    monkeypatch.setattr(Path, "mkdir", mkdir_together)
    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(create_run, CONFIG, tmp_path / "out") for _ in range(4)]
    assert sum("already in use" in str(done.exception()) for done in tries) == 3
    assert [run.id for run in list_runs()] == [done.result().id for done in tries if not done.exception()]


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(RunError, match="already in use"):
        create_run(CONFIG, tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_run_kept_elsewhere_is_listed_until_it_is_damaged(tmp_path):
    whole, run = stopped(), stopped(out=tmp_path / "out")
    delete_runs([find_run(shutil.copytree(run, tmp_path / "copy"))])
    assert run in list_runs() and find_run(run.id) == run
    (run.path / "config.json").write_text("{")
    assert list_runs() == [whole]


def test_a_home_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DOMAINLOCK_HOME", str(tmp_path / "file"))
    with pytest.raises(RunError, match=f"Cannot write to {runs_folder()}.*DOMAINLOCK_HOME"):
        create_run(CONFIG, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_run_whose_lock_cannot_be_opened_still_has_a_state():
    (run := stopped()).write(Status(state="running", pid=os.getpid()))
    (run.path / "worker.lock").mkdir()  # Root can write to a read-only folder, but nobody can open this as a file.
    assert run.standing == "running"
    run.write(Status(state="running", pid=os.getpid(), written=0))
    assert "killed" in run.status.cause


def test_several_runs_are_deleted_together_or_not_at_all():
    runs = [stopped(), create_run(CONFIG), stopped()]
    with pytest.raises(RunError, match="still going"):
        delete_runs(runs)
    assert len(list_runs()) == 3
    delete_runs(runs[::2])
    assert list_runs() == runs[1:2]


def test_a_deleted_vendor_leaves_its_model_to_an_unfinished_client():
    vendor = stopped(InheritConfig.from_settings({"source": "mnist-5k"}))
    client = stopped(AdaptConfig.from_settings({"vendor": vendor, "target": "printed-digits"}))
    with pytest.raises(RunError, match=client.id):
        delete_runs([vendor])
    vendor.model_file.write_text("the model")
    vendor.write(recorded_run("recorded-client").result)
    vendor.write(Status(state="finished"))
    delete_runs([vendor])
    assert client.vendor_file.read_text() == "the model"


def test_an_upload_stays_while_a_run_uses_it_and_leaves_its_name():
    archive = keep_archive("factory.zip", b"images")
    run = create_run(LockConfig.from_settings({"source": archive}))
    assert runs_on_upload(archive) == [run]
    with pytest.raises(RunError, match="Stop it first"):
        delete_upload(archive)
    run.write(Status(state="stopped"))
    delete_upload(archive)
    assert not archive.exists() and find_run(run.path).title == "Seal: factory"
    with pytest.raises(DataError, match=r"factory\.zip was removed"):
        run.config.located()


def test_a_list_shows_both_verdicts_where_they_differ():
    finish(run := stopped())
    collapsed = run.result.with_guard.model_copy(update={"verdict": "collapsed"})
    run.write(run.result.model_copy(update={"with_guard": collapsed}))
    assert run.standing == "locked alone, collapsed with guard"
