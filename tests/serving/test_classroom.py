import pytest

from domainlock.command.preparing import prepare
from domainlock.errors import AccessError
from domainlock.runs.catalogue import WHOLE_RECORDINGS, create_run, recorded_run
from domainlock.serving import classroom
from domainlock.serving.access import Access
from domainlock.serving.classroom import MOST_WAITING, Classroom
from domainlock.serving.visitors import MINUTES_KEPT, Upload, Visitors


def test_only_the_token_makes_a_host():
    assert Classroom("secret", "").is_host("secret")
    assert not any(Classroom("secret", "").is_host(token) for token in (None, "", "secre", "sécret"))
    assert not any(Classroom(None, "").is_host(token) for token in (None, ""))


def test_own_images_are_shown_only_if_shared_and_allowed(sealed_run, client_run):
    room = Classroom("secret", "")
    runs = (recorded_run(), client_run, sealed_run)
    assert [room.shows(run) for run in runs] == [True, False, False]
    room.shared |= {client_run.id, sealed_run.id}
    assert [room.shows_images_of(run) for run in runs] == [True, True, False]
    room.shows_own_images = True
    assert room.shows_images_of(sealed_run)


def test_each_action_refuses_a_guest_by_itself(sealed_run):
    guest = Access(Classroom("secret", ""), is_host=False)
    calls = {"start": [sealed_run.config], "stop": [sealed_run], "resume": [sealed_run], "audit": [sealed_run, {}],
             "rename": [sealed_run, "mine"], "delete": [[sealed_run]], "share": [sealed_run, True],
             "delete_upload": [sealed_run.path]}  # fmt: skip
    for name, arguments in calls.items():
        with pytest.raises(AccessError, match="Only the host"):
            getattr(guest, name)(*arguments)
    assert guest.visible_runs() == list(map(recorded_run, WHOLE_RECORDINGS))


def test_the_guests_queue_is_bounded(monkeypatch, tmp_path):
    monkeypatch.setenv("DOMAINLOCK_HOME", str(tmp_path))
    monkeypatch.setattr(classroom, "start_run", create_run)  # With no worker, each stays in the queue.
    room = Classroom("secret", "")
    with pytest.raises(AccessError, match="not opened"):
        room.queue("guest 0", "seal", "mnist-5k")
    room.takes_guest_runs = True
    assert all(room.shows(room.queue(f"guest {number}", "seal", "mnist-5k")) for number in range(MOST_WAITING))
    assert room.run_of("guest 2").name == "Guest 3: Seal on mnist-5k" and room.run_of("late") is None
    assert room.news().live == [room.run_of(f"guest {number}") for number in range(MOST_WAITING)]
    refused = {
        "already": ("guest 0", "seal", "mnist-5k"),
        "full": ("late", "seal", "mnist-5k"),
        "preset": ("late", "seal", str(tmp_path)),
    }
    for cause, wish in refused.items():
        with pytest.raises(AccessError, match=cause):
            room.queue(*wish)


def test_uploads_are_bounded_for_each_guest_and_for_all():
    visitors, megabyte, held = Visitors(), 1 << 20, True
    visitors.admit("a", 60 * megabyte, lambda: held)
    with pytest.raises(AccessError, match="100 MB in all"):
        visitors.admit("a", 60 * megabyte, lambda: True)
    held = False  # A page has taken it, and keeps it.
    visitors.find("a", False).uploads["check"] = [Upload("big.png", bytes(60 * megabyte))]
    with pytest.raises(AccessError, match="100 MB in all"):
        visitors.admit("a", 60 * megabyte, lambda: True)
    for number in range(9):
        visitors.admit(f"other {number}", 100 * megabyte, lambda: True)
    with pytest.raises(AccessError, match="as many"):
        visitors.admit("late", 50 * megabyte, lambda: True)
    visitors.find("a", False).seen -= 60 * MINUTES_KEPT
    visitors.admit("late", 50 * megabyte, lambda: True)


def test_only_the_hosts_forms_are_stored(tmp_path, monkeypatch):
    monkeypatch.setenv("DOMAINLOCK_HOME", str(tmp_path))
    for identity, is_host in (("host", True), ("guest", False)):
        Visitors().find(identity, is_host).fill_in({"method": "dso"})
    assert [Visitors().find(*who).form for who in (("host", True), ("host", False))] == [{"method": "dso"}, {}]
    assert len(list(tmp_path.rglob("*.json"))) == 1


def test_prepared_weights_load_without_a_network(monkeypatch, capsys):
    assert prepare(["resnet18"], [])
    monkeypatch.setattr("domainlock.models.timm_models.get_hf_file_metadata", pytest.fail)
    monkeypatch.setattr("domainlock.models.timm_models.hf_hub_download", pytest.fail)
    assert not prepare(["no-such-network", "resnet18"], [])
    assert capsys.readouterr().out.count("Weights of resnet18.a1_in1k: ready") == 2
