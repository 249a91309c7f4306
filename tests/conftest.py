import os
from contextlib import ExitStack
from unittest.mock import patch

import pytest
from hypothesis import settings

import domainlock
from domainlock.attacks import ATTACKS
from domainlock.inheriting import ADAPT_METHODS
from domainlock.locking import METHODS
from domainlock.models.architecture import OWN_MODULES
from domainlock.pipelines import plugins
from domainlock.pipelines.open_set.config import CLIENT_DEMO, VENDOR_DEMO
from domainlock.runs.catalogue import list_runs
from domainlock.runs.run import Run
from tests.helpers import make_domain

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    with patch.dict(os.environ, DOMAINLOCK_HOME=str(folder)):
        yield folder
        for run in list_runs(Run):
            run.stop()


@pytest.fixture
def own_plugins():
    """What a test loads is gone after it."""
    with ExitStack() as stack:
        for table in (METHODS, ADAPT_METHODS, ATTACKS, OWN_MODULES, plugins._codes):
            stack.enter_context(patch.dict(table))
        yield


@pytest.fixture(scope="session")
def grey(tmp_path_factory):
    return make_domain(tmp_path_factory.mktemp("domains") / "grey", "grey", per_class=120)


@pytest.fixture(scope="session")
def amber(tmp_path_factory):
    return make_domain(tmp_path_factory.mktemp("domains") / "amber", "amber")


@pytest.fixture(scope="session")
def quick():
    return {"steps": 160, "batch_size": 16, "image_size": 16, "device": "cpu", "progress": False}


@pytest.fixture(scope="session")
def thorough(quick):
    """A seal has more to learn than a targeted method has."""
    return quick | {"steps": 300, "batch_size": 24, "image_size": 32}


@pytest.fixture(scope="session")
def locked_run(grey, amber, quick):
    return domainlock.lock(grey, amber, method="tdso", **quick)


@pytest.fixture(scope="session")
def sealed_run(grey, amber, thorough):
    return domainlock.lock(grey, amber, **thorough)


@pytest.fixture(scope="session")
def vendor_run():
    return domainlock.inherit(**VENDOR_DEMO, device="cpu", progress=False)


@pytest.fixture(scope="session")
def client_run(vendor_run):
    return domainlock.adapt(vendor_run, **CLIENT_DEMO, device="cpu", progress=False)
