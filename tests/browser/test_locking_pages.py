import csv
import shutil

import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect

import domainlock
from domainlock.evaluation.gallery import Gallery
from tests.browser.actions import MARKUP, button, set_steps, shown_run
from tests.browser.server import Server
from tests.helpers import encoded


def test_set_up_train_reload_upload_and_decide(server, page):
    page.goto(f"{server.url}/setup")
    expect(page.get_by_text("Seal locks mnist-5k against")).to_be_visible()
    page.get_by_text("Seal, targeted", exact=True).click()
    expect(page.get_by_text("Seal, targeted locks mnist-5k against")).to_be_visible()
    set_steps(page, 300)
    button(page, "Train").click()
    expect(page.get_by_text("Drop on unauthorized")).to_be_visible()
    expect(page.get_by_role("figure").get_by_text("unlocked baseline", exact=True)).to_be_visible()
    run = shown_run(page)

    page.reload()
    expect(button(page, "Stop")).to_be_visible()
    server.restart()
    page.reload()
    expect(page.get_by_text("What it costs an honest customer")).to_be_visible()
    expect(page.get_by_role("figure").get_by_text("25% darker")).to_be_visible()
    assert run.result.network.drop_on_unauthorized > 0.4
    expect(page.get_by_text("The lock is in every layer")).to_be_visible()
    assert shown_run(page) == run

    button(page, "Test images with this model").click()
    expect(page.get_by_text("printed-digits, sample 1")).to_be_visible()
    samples = Gallery.load(run.gallery_file).samples
    files = {
        "=own.png": encoded(Image.fromarray(samples["mnist-5k"][0].numpy())),
        "photo.png": encoded(Image.fromarray(samples["photo-digits"][0].numpy())),
        f"{MARKUP}.png": b"no image",
    }
    page.locator("input[type=file][multiple]").set_input_files(
        [{"name": name, "mimeType": "image/png", "buffer": content} for name, content in files.items()]
    )
    expect(page.get_by_text("1 authorized, 1 unauthorized, 1 unreadable")).to_be_visible()
    own, photo, _ = decisions = domainlock.check(run, files.items())
    expect(page.locator(".st-key-decision-0")).to_contain_text(f"Answer: {own.label}")
    expect(page.locator(".st-key-decision-0 img")).to_have_count(5)
    expect(page.locator(".st-key-decision-1")).to_contain_text(photo.reason)
    expect(page.locator(".st-key-decision-1")).to_contain_text("Where it is unusual")
    expect(page.locator(".st-key-decision-2")).to_contain_text(MARKUP)

    with page.expect_download() as download:
        button(page, "Download CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [row["decision"] for row in rows] == [found.decision for found in decisions]
    assert rows[0]["file"] == "'=own.png"


def test_own_folder_with_dso_stop_and_resume(server, page, grey, tmp_path):
    source = shutil.copytree(grey, tmp_path / MARKUP)
    page.goto(f"{server.url}/setup")
    for path, answer in ((tmp_path / "none", "cannot be added"), (source, f"Seal locks {MARKUP}.")):
        page.get_by_role("tab", name="Path on this machine").click()
        page.get_by_role("textbox", name="A folder, archive").fill(str(path))
        button(page, "Add domain").click()
        expect(page.get_by_text(answer)).to_be_visible()
    page.get_by_text("TDSO", exact=True).click()
    expect(page.get_by_text("needs an unauthorized domain")).to_be_visible()
    expect(button(page, "Train")).to_be_disabled()
    page.get_by_text("DSO", exact=True).click()
    expect(page.get_by_text(f"DSO locks {MARKUP}.")).to_be_visible()
    set_steps(page, 200)
    button(page, "Train").click()

    expect(page.get_by_alt_text("A heavily weighted image")).to_have_count(8)
    expect(page.get_by_role("figure").get_by_text(f"{MARKUP} (authorized)")).to_be_visible()
    button(page, "Stop").click()
    button(page, "Resume").click()
    expect(page.get_by_text("Network alone: untested")).to_be_visible()


def test_a_failed_run_shows_its_cause(server, page, tmp_path):
    (tmp_path / "empty").mkdir()
    run = domainlock.lock(tmp_path / "empty", wait=False)
    page.goto(f"{server.url}/train?run={run.id}")
    expect(page.get_by_text("holds no files")).to_be_visible()
    page.get_by_role("link", name="Authorize").click()
    expect(page.get_by_text("No model yet")).to_be_visible()


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("", "Decide where your classifier works"),
        ("train", "Network alone: locked"),
        ("authorize?run=gone", "There is no such run"),
    ],
)
def test_a_deep_link_works_on_a_fresh_server(page, tmp_path, monkeypatch, path, text):
    monkeypatch.setenv("DOMAINLOCK_HOME", str(tmp_path))
    with Server(tmp_path) as server:
        page.goto(f"{server.url}/{path}")
        expect(page.get_by_text(text)).to_be_visible()
        expect(page.get_by_role("link", name="Set up").first).to_be_visible()
        sockets = psutil.Process(server.process.pid).net_connections()
        assert {connection.laddr.ip for connection in sockets} == {"127.0.0.1"}
