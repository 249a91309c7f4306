import http.client
import re

import pytest
from playwright.sync_api import expect

import domainlock
from domainlock.runs.catalogue import list_runs
from tests.browser.actions import button, go_to_page, settled, shown_run, upload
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


def test_a_guests_uploads_are_bounded_together(room, page, sealed_run, tmp_path):
    (large := tmp_path / "large.png").write_bytes(bytes(60 << 20))
    page.goto(f"{room.url}/authorize?run={sealed_run.id}")
    for answer in ("1 unreadable", "100 MB in all"):
        settled(page)
        page.locator("input[type=file]").set_input_files(large)
        expect(page.get_by_text(answer)).to_be_visible()
        page.reload()
    button(page, "Clear").click()
    expect(page.get_by_text("No image yet")).to_be_visible()
    page.locator("input[type=file]").set_input_files(large)
    expect(page.get_by_text("1 unreadable")).to_be_visible()


def test_the_host_shares_a_live_run_and_opens_the_queue(room, new_visitor, grey):
    host, guest, other = new_visitor(), new_visitor(), new_visitor(390, 700)
    guest.goto(f"{room.url}/setup")
    other.goto(room.url)
    expect(guest.get_by_text("until they open the queue")).to_be_visible()
    host.goto(f"{room.url}/host?token={TOKEN}")
    expect(host.get_by_alt_text("A QR code of the join link")).to_be_visible()
    assert "token" not in host.url
    host.get_by_text("Let guests queue small runs").click()
    settled(host)

    live = domainlock.lock(grey, method="dso", warm_up=0, image_size=16, steps=30_000, wait=False)
    try:
        host.goto(f"{room.url}/train?run={live.id}")
        host.get_by_text("Shared", exact=True).click()
        settled(host)
        until(lambda: live.points)
        expect(other.get_by_text(live.title)).to_be_in_viewport()
        button(guest, "Join the queue").click()
        expect(guest.get_by_text("number 1 in the queue")).to_be_visible()
        own = shown_run(guest)
        other.goto(f"{room.url}/setup")
        button(other, "Join the queue").click()
        expect(other.get_by_role("combobox", name="Run")).to_have_value(re.compile("Your run · Guest 2"))
        guest.goto(f"{room.url}/setup")
        expect(button(guest, "Join the queue")).to_be_disabled()
        go_to_page(guest, "Train")
        expect(guest.get_by_role("combobox", name="Run")).to_have_value(re.compile("Your run · Guest 1"))
        assert shown_run(guest) == own
        for run in (own, shown_run(other)):
            run.stop()

        guest.get_by_role("link", name="Watch the live run").click()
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
        live.wait()
