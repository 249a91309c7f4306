import json
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import distributed
import numpy as np
import psutil
import pytest

import domainlock
from domainlock.errors import ConfigError
from domainlock.pipelines.lock.config import LockConfig
from domainlock.pipelines.settings import settings_from
from domainlock.runs.lock_run import LockRun
from domainlock.runs.repeating import as_command, as_toml
from domainlock.runs.sweeps.cell import cell_job
from domainlock.runs.sweeps.cell_config import by_id
from domainlock.runs.sweeps.grid import Grid
from domainlock.runs.sweeps.job import SweepJob
from domainlock.runs.sweeps.running import run_cells
from tests.helpers import command, in_this_process, same_model, until

QUICK = {"steps": 160, "batch_size": 16, "image_size": 16, "device": "cpu"}


def test_a_grid_multiplies_only_what_matters():
    domains = ["mnist-5k", "printed-digits", "photo-digits"]
    cells = Grid.of(
        {"methods": ["dso", "tdso"], "domains": domains, "seeds": [0, 1], "settings": {"radius": [1, 2]}}
    ).cells()
    # DSO sees no target, so one run serves both; TDSO has no radius.
    assert [cell.method.name for cell in cells] == (["dso"] * 3 * 2 + ["tdso"] * 6) * 2
    assert all(sorted(cell.locations) == sorted(domains) for cell in cells)


@in_this_process()
def test_a_sweep_of_clients_shares_vendors_and_compares_seeds_that_drew_other_classes(grey, amber):
    vendor = QUICK | {"known_count": 2, "steps": 40, "negative_steps": 10, "negative_count": 200}
    grid = {"methods": ["regroup", "inheritune"], "pairs": [[grey, amber]], "seeds": [0, 1], "vendor": vendor}
    with patch("signal.signal"):  # Cells run in threads.
        sweep = domainlock.sweep(**grid, settings={"steps": 10})
    runs = [cell.run for cell in sweep]
    assert len({run.vendor.run for run in runs}) == len({tuple(run.setup.classes) for run in runs}) == 2
    inheritune, regroup = sweep.rows()
    scores = [100 * run.result.after.hos for run in runs if run.config.method.name == "regroup"]
    assert (inheritune["Method"], regroup["Method"], regroup["Source"], regroup["Seeds"]) == (
        "inheritune",
        "regroup",
        "grey",
        2,
    )
    assert (regroup["HOS"], regroup["HOS, deviation"]) == pytest.approx(
        (np.mean(scores), np.std(scores, ddof=1)), abs=1e-3
    )
    assert [cell.run.created for cell in domainlock.sweep(**grid, settings={"steps": 10})] == [
        run.created for run in runs
    ]


def test_a_list_of_classes_is_one_value_and_a_vendors_split_reaches_its_client():
    def cells(**vendor):
        return Grid.of({"methods": "regroup", "pairs": [["mnist-5k", "printed-digits"]], "vendor": vendor}).cells()

    assert [cell.vendor_config.known for cell in cells(known=[0, 1])] == [("0", "1")]
    assert len(cells(known=[[0, 1], [2, 3]], negatives=["splice", "suppress"])) == 4
    assert cells(split="digits")[0].unknown == ("6", "7", "8", "9")


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"methods": ["x"]}, "no method 'x'"), ({"settings": {"radius": 1}}, "'radius'"), ({"seed": 1}, "for a sweep"),
     ({"seeds": list(range(9999))}, "at most"), ({"methods": ["seal", "regroup"]}, "all lock, or all adapt"),
     ({"methods": ["regroup"], "settings": {"negatives": "splice"}}, "under `vendor`")],
)  # fmt: skip
def test_a_faulty_grid_is_refused_with_the_cause(given, cause):
    with pytest.raises(ConfigError, match=cause):
        Grid.of({"domains": ["mnist-5k", "photo-digits"]} | given).cells()


@pytest.mark.slow
def test_a_sweep_outlives_a_failed_cell_resumes_and_equals_single_runs(grey, amber, locked_run, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "empty/bad.png").write_bytes(b"")
    (file := tmp_path / "sweep.toml").write_text(
        f'methods = ["supervised", "tdso"]\npairs = [["empty", "{amber}"], ["{grey}", "{amber}"]]\n'
        '[settings]\nsteps = 160\nbatch_size = 16\nimage_size = 16\ndevice = "cpu"\n'
    )
    done = command("sweep", file, "--json")
    assert done.returncode == 1 and "2 of 4 cells failed" in done.stderr
    finished = [line["run"] for line in map(json.loads, done.stdout.splitlines()) if not line["problem"]]
    first_ended = time.time()
    cells = domainlock.sweep(file, pairs=[[grey, amber]])
    assert [cell.id for cell in cells] == finished
    assert all(cell.run.status.written < first_ended for cell in cells)
    # It took the baseline of the cell before it, and trained none.
    assert same_model(cells[1].run, locked_run) and cells[1].run.result == locked_run.result


def test_a_changed_default_makes_another_cell(tmp_path):
    package = shutil.copytree(Path(domainlock.__file__).parent, tmp_path / "domainlock")
    script = (
        "from domainlock.runs.sweeps.grid import Grid; from domainlock.runs.sweeps.cell_config import by_id; "
        "print(*by_id(Grid.of({'pairs': [['mnist-5k', 'photo-digits']]}).cells()))"
    )

    def cell():
        return subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True).strip()

    assert [cell()] == list(here := by_id(Grid.of({"pairs": [["mnist-5k", "photo-digits"]]}).cells()))
    plan = package / "pipelines" / "lock" / "config.py"
    plan.write_text(plan.read_text().replace("Recipe(1200", "Recipe(99"))
    assert cell() not in here


def test_stopping_a_cluster_sweep_stops_its_cell(grey, amber):
    cells = by_id(Grid.of({"pairs": [[grey, amber]], "settings": QUICK | {"steps": 10**6}}).cells())
    run = LockRun(cell_job(next(iter(cells))).path)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        try:
            (ended,) = run_cells(cells, cluster.scheduler_address, stopping=lambda: run.setup is not None)
            until(lambda: run.status.state == "stopped", 30)
        finally:
            run.stop()
    assert ended.problem == "It was stopped."


@pytest.mark.slow
def test_each_cell_ends_once_when_a_clusters_worker_is_killed(grey, amber, locked_run, tmp_path, monkeypatch):
    def start(module, home, *arguments):
        monkeypatch.setenv("DOMAINLOCK_HOME", str(tmp_path / home))  # Each machine has its own disk.
        options = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", tmp_path / "scheduler.json"]
        return psutil.Popen([sys.executable, "-m", "dask", module, *options, *arguments], stderr=subprocess.DEVNULL)

    def training(home):
        return [folder for folder in tmp_path.glob(f"{home}/runs/sweep-*") if LockRun(folder).points]

    processes = [start("scheduler", "none", "--port", "0", "--dashboard-address", "127.0.0.1:0")]
    try:
        processes += [start("worker", home, "--nthreads", "1", "--no-nanny") for home in ("lasting", "doomed")]
        monkeypatch.setenv("DOMAINLOCK_HOME", str(tmp_path / "caller"))
        with distributed.Client(scheduler_file=tmp_path / "scheduler.json") as client, ThreadPoolExecutor() as pool:
            client.wait_for_workers(2, 60)
            grid = {"methods": ["tdso"], "pairs": [[grey, amber]], "seeds": [0, 1, 2], "settings": QUICK}
            sweep = pool.submit(domainlock.sweep, scheduler=client.scheduler.address, **grid)
            until(lambda: training("doomed") or sweep.done())
            for process in (*processes[2].children(), processes[2]):
                process.kill()
            cells = sweep.result(timeout=200)
    finally:
        for process in processes:
            process.kill()
    assert [cell.run.config.seed for cell in cells] == [0, 1, 2]
    assert not any(LockRun(folder).finished for folder in training("doomed"))
    assert sorted(folder.name for folder in training("lasting")) == sorted(cell.id for cell in cells)
    assert same_model(cells[0].run, locked_run)


def test_a_run_repeats_from_its_command_and_its_toml(locked_run, tmp_path):
    assert command(*shlex.split(as_command(locked_run))[1:], "--out", tmp_path / "again").returncode == 0
    again = LockRun(tmp_path / "again")
    assert same_model(again, locked_run)
    (tmp_path / "run.toml").write_text(as_toml(locked_run))
    assert LockConfig.from_settings(settings_from(tmp_path / "run.toml", {})) == again.config


def test_a_sweep_of_version_0_3_is_listed_with_no_failure(tmp_path):
    record = '{"title": "dso", "cells": {"gone": {}}, "scheduler": null, "started": 1, "ended": true, "problems": {}}'
    (tmp_path / "sweep.json").write_text(record)
    sweep = SweepJob(tmp_path)
    assert (sweep.record.title, sweep.counts(), sweep.status.cause) == ("dso", {"waiting": 1}, None)
