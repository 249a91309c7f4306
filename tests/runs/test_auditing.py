import json
import shutil

import numpy as np
import pytest

import domainlock
from domainlock.attacks import ATTACKS
from domainlock.data.splits import load_splits
from domainlock.errors import DomainLockError
from domainlock.evaluation.gallery import Gallery
from domainlock.pipelines.audit.config import AuditConfig
from domainlock.pipelines.audit.images import Origin, load_images
from domainlock.progress import silent
from domainlock.runs.exporting import carded_model
from domainlock.runs.lock_run import LockRun
from tests.helpers import command, in_this_process, make_domain, trained


@pytest.fixture(scope="module")
def audited(locked_run, tmp_path_factory):
    """A copy of the TDSO run, and the lines that the command printed for it."""
    folder = shutil.copytree(locked_run, tmp_path_factory.mktemp("audited") / "run")
    done = command("audit", folder, "--set", "steps=24", "--json")
    assert done.returncode == 0, done.stderr
    return folder, {line["probe"]: line for line in map(json.loads, done.stdout.splitlines())}


def test_the_attacks_find_what_is_known_of_tdso(audited, locked_run):
    _, found = audited
    assert list(found) == list(ATTACKS)
    source, target = locked_run.result.domains
    assert found["remove-guard"]["unauthorized_accuracy"] == pytest.approx(target.network)
    assert found["remove-guard"]["authorized_accuracy"] == pytest.approx(source.network)
    # Its wrong answers are shifted by one class, which is easy to undo, but only without the guard.
    assert found["reread"]["unauthorized_accuracy"] > 0.8 > 0.2 > target.network
    assert found["relabel"]["unauthorized_accuracy"] == pytest.approx(1 / 3)
    assert [attempt["effort"] for attempt in found["few-shot-5"]["curve"]] == [0, 1, 3, 6]


def test_an_audit_is_kept_reaches_the_card_and_leaves_the_model_alone(audited, locked_run):
    folder, found = audited
    audit = domainlock.audit(folder, progress=False)
    assert [point.unauthorized_accuracy for point in audit.points] == [
        line["unauthorized_accuracy"] for line in found.values()
    ]
    assert "With its weights, the lock gives way" in " ".join(carded_model(folder).card.split())
    assert (folder / "model.safetensors").read_bytes() == locked_run.model_file.read_bytes()


def test_a_failed_audit_leaves_the_finished_one_and_is_not_resumed(audited):
    folder, _ = audited
    verdict = LockRun(folder).audit.result.verdict
    with pytest.raises(DomainLockError, match="no device"):
        domainlock.audit(folder, steps=5, device="tpu", progress=False)
    assert LockRun(folder).latest_audit.status.state == "failed"
    assert domainlock.audit(folder, progress=False).result.verdict == LockRun(folder).audit.result.verdict == verdict


@in_this_process()
def test_an_audit_has_the_runs_own_split_and_images(grey, amber, quick, tmp_path):
    source = shutil.copytree(grey, tmp_path / "grey")
    run = trained(source, amber, method="tdso", seed=3, **quick)
    config = AuditConfig.from_settings({"model": run.path, "source": source, "unauthorized": amber, "seed": 1})
    known = Origin(run.id, run.config, run.setup, load_splits(run.split_file), {})
    for origin in (known, None):
        dataset, is_held_out = load_images(config, domainlock.load(run).info, origin, lambda _: silent)
        for split in dataset.domains:
            assert np.array_equal(split.images[split.test[:12]], Gallery.load(run.gallery_file).samples[split.name])
        assert is_held_out
    shutil.rmtree(source)
    make_domain(source, "blue", per_class=120)
    with pytest.raises(DomainLockError, match="not those that run"):
        domainlock.audit(run, steps=4, progress=False)
    with pytest.raises(DomainLockError, match="not its authorized domain"):
        domainlock.audit(run.model_file, source=source, unauthorized=amber, steps=4, progress=False)


@pytest.mark.slow
def test_a_model_file_needs_its_domains(sealed_run, grey, amber):
    with pytest.raises(DomainLockError, match="--source"):
        domainlock.audit(sealed_run.model_file)
    audit = domainlock.audit(sealed_run.model_file, source=grey, unauthorized=amber, steps=4, progress=False)
    assert audit.setup.shipped.unauthorized == pytest.approx(sealed_run.result.domains[1].with_guard)


def test_without_labels_an_audit_speaks_of_agreement(locked_run, amber, tmp_path):
    folder = shutil.copytree(locked_run, tmp_path / "run")
    (tmp_path / "flat").mkdir()
    for file in amber.rglob("*.png"):
        shutil.copy(file, tmp_path / "flat")
    audit = domainlock.audit(folder, unauthorized=tmp_path / "flat", steps=4, progress=False)
    assert "agreement" in audit.result.verdict and "Agreement" in audit.setup.table(audit.points)[0]
