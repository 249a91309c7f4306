import pytest

from domainlock.runs.catalogue import create_run
from domainlock.runs.lock.config import LockConfig
from domainlock.runs.lock.job import run_lock
from domainlock.runs.reporter import Reporter
from domainlock.training import streaming
from domainlock.training.device import Device
from tests.helpers import same_model


@pytest.mark.parametrize("network", [{}, {"backbone": "resnet18", "frozen": True, "image_size": 32}])
def test_reading_from_disk_gives_the_model_that_memory_gives(grey, amber, network, monkeypatch):
    def trained():
        settings = {"source": grey, "unauthorized": amber, "method": "seal-targeted", "steps": 20, "batch_size": 8}
        run = create_run(LockConfig.from_settings(settings | network))
        run_lock(run, Device.choose("cpu"), reporter := Reporter(run, run.status))
        reporter.end("finished")
        return run

    in_memory = trained()
    monkeypatch.setattr(streaming, "_HELD_BYTES", 0)
    assert same_model(in_memory, trained())
