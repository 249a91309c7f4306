import http.client

import pytest
from playwright.sync_api import expect

import domainlock
from domainlock.runs.catalogue import list_runs
from domainlock.runs.launch import wait
from tests.browser.actions import button, settled, shown_run, upload
from tests.browser.server import Server
from tests.helpers import until

TOKEN = "a token for this test"
HOSTS_OWN = ("Stop", "Resume", "Export", "Import a model", "Delete", "Name", "Audit it", "Add domain", "Train", "Adapt",
             "Train the live demo", "Train the vendor's model")  # fmt: skip


@pytest.fixture
def room(tmp_path, monkeypatch, sealed_run):
    monkeypatch.setenv("DOMAINLOCK_HOST_TOKEN", TOKEN)
    monkeypatch.setenv("STREAMLIT_SERVER_ADDRESS", "127.0.0.1")
    with Server(tmp_path, options=["--share", "--link", "http://class.example", "--run", sealed_run.id]) as server:
        yield server


def test_a_guest_cannot_do_what_only_the_host_may(room, page, sealed_run, locked_run, grey, home):
    assert page.goto(f"{room.url}/host?token=wrong").status == 403
    too_large = http.client.HTTPConnection("127.0.0.1", room.port)
    too_large.request("PUT", "/_stcore/upload_file/a/b", headers={"Content-Length": str(200 << 20)})
    assert too_large.getresponse().status == 413
    shared = f"run={sealed_run.id}"
    deep = [f"{page}{shared}" for page in ("train?", "map?", "authorize?", "authorize?mode=Play&", "audit?")]
    for path in ("", "setup", *deep, "adapt", "compare", "compare?view=Sweep", "classroom"):
        page.goto(f"{room.url}/{path}")
        expect(page.get_by_test_id("stMain").get_by_role("heading").first).to_be_visible()
        settled(page)
        labels = {
            line for text in page.locator("[data-testid=stMain] button").all_inner_texts() for line in text.split("\n")
        }
        assert not labels & set(HOSTS_OWN), path
        assert not any(secret in page.content() for secret in (TOKEN, str(grey), str(home), locked_run.id)), path
        assert path in ("", "classroom") or not page.locator("[data-testid=stMain] img").count(), path
    page.goto(f"{room.url}/train?run={locked_run.id}")
    expect(page.get_by_text("which is not shared")).to_be_visible()

    page.goto(f"{room.url}/authorize?{shared}&samples=grey")
    files = set(home.rglob("*"))
    upload(page.locator("input[type=file]"), "mine.png", (grey / "spot/spot0.png").read_bytes())
    expect(page.locator(".st-key-decision-0")).to_contain_text("Answer: spot")
    expect(page.locator(".st-key-decision-0")).not_to_contain_text("Unlocked")
    expect(page.locator(".st-key-decision-0 img")).to_have_count(1)
    assert set(home.rglob("*")) == files


def test_the_host_shares_a_live_run_and_opens_the_queue(room, new_visitor, grey):
    host, guest = new_visitor(), new_visitor()
    host.goto(f"{room.url}/host?token={TOKEN}")
    expect(host.get_by_alt_text("A QR code of the join link")).to_be_visible()
    assert "token" not in host.url
    host.get_by_text("Let guests queue small runs").click()
    settled(host)

    live = domainlock.lock(grey, method="dso", steps=30_000, wait=False)
    try:
        host.goto(f"{room.url}/train?run={live.id}")
        host.get_by_text("Shared", exact=True).click()
        settled(host)
        until(lambda: live.points)
        guest.goto(f"{room.url}/setup")
        button(guest, "Join the queue").click()
        expect(guest.get_by_text("number 1 in the queue")).to_be_visible()
        shown_run(guest).stop()

        guest.goto(f"{room.url}/train?run={live.id}")
        expect(guest.get_by_text("Drop on authorized")).to_be_visible()
        expect(host.get_by_alt_text("A heavily weighted image").first).to_be_visible()
        expect(guest.get_by_alt_text("A heavily weighted image")).to_have_count(0)
        expect(button(guest, "Stop")).to_have_count(0)

        host.get_by_text("Shared", exact=True).click()
        expect(guest.get_by_text("which is not shared")).to_be_visible()
        host.context.clear_cookies()
        host.reload()
        expect(host.get_by_text("which is not shared")).to_be_visible()
    finally:
        for run in list_runs():
            run.stop()
        wait(live)


def test_each_action_refuses_a_guest_by_itself(monkeypatch, sealed_run):
    from pages.parts import access, actions

    monkeypatch.setattr(access, "is_host", lambda: False)
    calls = {"start": [sealed_run.config], "stop": [sealed_run], "resume": [sealed_run], "audit": [sealed_run, {}],
             "rename": [sealed_run, "mine"], "delete": [[sealed_run]], "share": [sealed_run, True]}  # fmt: skip
    for name, arguments in calls.items():
        with pytest.raises(domainlock.DomainLockError, match="Only the host"):
            getattr(actions, name)(*arguments)
