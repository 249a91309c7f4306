"""The wheel, installed outside the checkout. It borrows this environment's dependencies, and nothing else."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.server import Server


def test_the_app_and_a_run_work_from_the_wheel(page, grey, tmp_path):
    def run(*arguments):
        return subprocess.run(arguments, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--quiet", Path(__file__).parents[2])
    venv.create(tmp_path / "env")
    python, (packages,) = tmp_path / "env/bin/python", tmp_path.glob("env/lib/*/site-packages")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl"))
    assert sorted(path.name.split("-")[0] for path in packages.iterdir()) == ["domainlock"] * 2
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import domainlock; print(domainlock.__file__)").startswith(str(packages))

    domainlock = tmp_path / "env/bin/domainlock"
    run(domainlock, "lock", "--source", grey, "--set", "steps=30", "--out", "run")
    assert "authorized" in run(domainlock, "check", "run", grey / "spot")
    with Server(tmp_path, python) as server:
        for path, text in (("", "Decide where"), ("setup", "Seal locks"), ("authorize", "grey, sample 1")):
            page.goto(f"{server.url}/{path}")
            expect(page.get_by_text(text).first).to_be_visible()
