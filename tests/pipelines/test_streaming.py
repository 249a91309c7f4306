import pytest

from domainlock.models import streaming
from tests.helpers import same_model, trained


@pytest.mark.parametrize("network", [{}, {"backbone": "resnet18", "frozen": True, "image_size": 32}])
def test_reading_from_disk_gives_the_model_that_memory_gives(grey, amber, network, monkeypatch):
    settings = {"method": "seal-targeted", "steps": 20, "batch_size": 8} | network
    in_memory = trained(grey, amber, **settings)
    monkeypatch.setattr(streaming, "_HELD_BYTES", 0)
    assert same_model(in_memory, trained(grey, amber, **settings))
