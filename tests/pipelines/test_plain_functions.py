import pytest
import torch

import domainlock
from domainlock import AdaptConfig, AuditConfig, InheritConfig, LockConfig
from domainlock.models.tensor_file import read_tensors


class Listener(domainlock.Callback):
    def __init__(self):
        self.points, self.kept = [], []

    def point(self, point):
        self.points.append(point)

    def keep(self, item):
        self.kept.append(item.file_name)


@pytest.fixture(autouse=True)
def leaves_no_run(tmp_path, monkeypatch):
    monkeypatch.setenv("DOMAINLOCK_HOME", str(tmp_path / "home"))
    yield
    assert [folder.name for folder in (tmp_path / "home").iterdir()] == ["cache"]


def test_a_lock_in_this_process_is_its_workers_and_leaves_the_callers_random_numbers(locked_run, tmp_path):
    before, listener = torch.get_rng_state(), Listener()
    model, result = domainlock.run_lock(LockConfig.from_settings(locked_run.config.settings()), listener)
    assert torch.equal(torch.get_rng_state(), before)
    assert (result, listener.points) == (locked_run.result, locked_run.points)
    model.save(tmp_path / "model")
    ours, theirs = read_tensors(tmp_path / "model")[0], read_tensors(locked_run.model_file)[0]
    assert all(torch.equal(tensor, theirs[name]) for name, tensor in ours.items())
    assert all((locked_run.path / name).exists() for name in listener.kept)


def test_a_vendor_and_a_client_need_only_a_model_file(grey, amber, tmp_path):
    settings = {"source": grey, "known": "across,down", "steps": 60, "negative_steps": 50, "negative_count": 500}
    vendor, _ = domainlock.run_inherit(InheritConfig.from_settings(settings))
    vendor.save(tmp_path / "vendor")
    client, result = domainlock.run_adapt(
        AdaptConfig.from_settings({"vendor": tmp_path / "vendor", "target": amber, "steps": 30})
    )
    assert result.after.os_star > 0.8 and client.classes == ["across", "down"]


def test_an_audit_of_some_attacks_says_so(sealed_run, grey, amber):
    settings = {"model": sealed_run.model_file, "source": grey, "unauthorized": amber, "steps": 40}
    _, result = domainlock.run_audit(AuditConfig.from_settings(settings | {"attacks": "relabel"}))
    assert result.to_frame()["probe"].tolist() == ["relabel"]
    assert "Not every standard attack" in result.verdict and "not tried: restyle" in result.remarks()[1]


def test_a_callback_can_end_training(grey):
    class Impatient(Listener):
        def point(self, point):
            raise TimeoutError

    with pytest.raises(TimeoutError):
        domainlock.run_lock(LockConfig.from_settings({"source": grey, "method": "dso", "steps": 2000}), Impatient())
