"""What pages remember across Back, a reload, a resume and a deletion."""

import io
import re

import pytest
from playwright.sync_api import expect

import domainlock
from domainlock.runs.catalogue import recorded_run
from domainlock.runs.deleting import delete_runs
from tests.browser.actions import button, choose, go_to_page, set_steps, settled, shown_run, upload, zipped
from tests.browser.server import Server
from tests.helpers import make_zip, until


def metric(page, label):
    return page.get_by_test_id("stMetric").filter(has_text=label).first


def shows_the_end_of(page, run):
    expect(metric(page, "Authorized accuracy")).to_contain_text(f"{run.result.network.authorized_accuracy:.1%}")
    expect(page.get_by_role("slider", name="Replay")).to_have_attribute("aria-valuetext", str(run.setup.plan.steps))
    expect(page.get_by_test_id("stMetric").filter(has_text="at step")).to_have_count(0)


def test_a_replays_step_stays_with_its_run(server, page, sealed_run, grey, amber, quick):
    run = domainlock.lock(grey, amber, wait=False, **quick | {"steps": 320})
    until(lambda: len(run.points) > 1)
    run.stop()
    assert run.wait().state == "stopped"
    page.goto(f"{server.url}/train?run={run.id}")
    page.get_by_role("slider", name="Replay").press("Home")
    expect(metric(page, f"Accuracy left at step {run.points[0].step}")).to_be_visible()
    button(page, "Resume").click()
    expect(page.get_by_text("With guard:")).to_be_visible()
    shows_the_end_of(page, run)

    page.get_by_role("slider", name="Replay").press("Home")
    expect(page).to_have_url(re.compile("step="))
    page.get_by_role("combobox", name="Run").fill("Recorded")
    page.get_by_role("option", name="Recorded").click()
    shows_the_end_of(page, recorded_run())
    page.go_back()
    expect(metric(page, f"Accuracy left at step {run.points[0].step}")).to_be_visible()

    for part in (2, 5):
        page.goto(f"{server.url}/tour?part={part}")
        page.get_by_role("slider", name="Try it").press("Home")
        settled(page)
        go_to_page(page, "Train")
        expect(page.get_by_text("With guard:")).to_be_visible()
        shows_the_end_of(page, shown_run(page))
        page.go_back()
        expect(page.get_by_role("slider", name="Try it")).to_be_visible()


def test_the_tours_addresses_hold_its_controls(server, page):
    page.goto(f"{server.url}/tour")
    choose(page, "pick a domain", "photo-digits")
    expect(page.get_by_alt_text("A digit of photo-digits").first).to_be_visible()
    page.goto(page.url)
    expect(page.get_by_alt_text("A digit of photo-digits").first).to_be_visible()

    page.goto(f"{server.url}/tour?part=6")
    page.get_by_text("Its weights", exact=True).click()
    expect(page.get_by_text("With its weights, the lock")).to_be_visible()
    page.goto(page.url)
    expect(page.get_by_text("With its weights, the lock")).to_be_visible()

    page.goto(f"{server.url}/tour?part=4")
    page.get_by_role("slider", name="splice more").press("End")
    settled(page)
    page.get_by_role("link", name="See negatives on the map").click()
    expect(page.get_by_role("slider", name="Activations changed")).to_have_attribute("aria-valuetext", "60")
    expect(page.get_by_text("(made-up negatives)")).to_be_visible()
    page.get_by_text("Pre-trained", exact=True).click()
    settled(page)
    page.get_by_text("Decision", exact=True).click()
    expect(page.locator(".legendtext")).to_have_text(["answered"])


@pytest.mark.slow
def test_set_up_is_as_it_was_left_and_an_upload_asks_before_it_goes(own_home, page, grey, amber, tmp_path):
    others = {name.replace("spot/", "spots/"): content for name, content in zipped(amber).items()}
    with Server(tmp_path) as server:
        page.goto(f"{server.url}/setup")
        for name, files, summary in (("mine", zipped(grey), "mine."), ("theirs", others, "mine against theirs.")):
            field = page.get_by_role("tabpanel", name="Upload a zip").locator("input[type=file]")
            upload(field, f"{name}.zip", make_zip(io.BytesIO(), files).getvalue())
            expect(page.get_by_text(f"Seal locks {summary}")).to_be_visible()
            settled(page)
        choose(page, "Is the same class as", "spot")
        expect(page.get_by_text("spots counts as spot")).to_be_visible()
        page.get_by_text("DSO", exact=True).click()
        settled(page)
        set_steps(page, 40)
        button(page, "Train").click()
        expect(page.get_by_text("With guard:")).to_be_visible()
        run = shown_run(page)

        def restart():
            server.restart()
            page.reload()

        for come_back in (page.go_back, page.reload, restart):
            come_back()
            expect(page.get_by_text(re.compile(r"DSO locks mine against theirs\.\s.* 40 steps"))).to_be_visible()
            expect(page.get_by_text("spots counts as spot")).to_be_visible()
            expect(page.get_by_role("radio", name="DSO", exact=True)).to_be_checked()
            roles = [field.input_value() for field in page.get_by_role("combobox", name="Role").all()]
            assert roles == ["Not used"] * 4 + ["Authorized", "Unauthorized"]

        page.get_by_role("button", name="Remove").first.click()
        expect(page.get_by_text(f"These runs used it: {run.title}")).to_be_visible()
        button(page, "Delete the upload").filter(visible=True).click()
        expect(page.get_by_text("Give an authorized domain")).to_be_visible()
        button(page, "Reset the forms").filter(visible=True).click()
        expect(page.get_by_text(re.compile(r"Seal locks mnist-5k against .*\s.* 1,200 steps"))).to_be_visible()
        expect(page.get_by_role("combobox", name="Role").last).to_have_value("Not used")
        go_to_page(page, "Authorize")
        expect(page.get_by_text("mine, sample 1", exact=True)).to_be_visible()
        go_to_page(page, "Audit")
        button(page, "Audit it").click()
        expect(page.get_by_text("The upload mine.zip was removed")).to_be_visible()


def test_checked_files_stay_until_they_are_cleared(server, page, sealed_run, grey, amber):
    page.goto(f"{server.url}/authorize?run={sealed_run.id}")
    for name, folder in (("first.png", grey), ("second.png", amber)):
        settled(page)
        upload(page.locator("input[type=file][multiple]"), name, (folder / "spot/spot0.png").read_bytes())
        expect(page.locator(".st-key-decision-0")).to_contain_text(name)
    both = page.get_by_text("1 authorized, 1 unauthorized")
    page.get_by_text("Play", exact=True).click()
    expect(both).to_have_count(0)
    page.get_by_text("Check images", exact=True).click()
    expect(both).to_be_visible()
    go_to_page(page, "Home")
    expect(page.get_by_text("Recent runs")).to_be_visible()
    page.go_back()
    choose(page, "Show", "Show authorized")
    for _ in range(2):
        expect(page.locator(".st-key-decision-0")).to_contain_text("first.png")
        expect(page.locator(".st-key-decision-1")).to_have_count(0)
        page.reload()
    button(page, "Clear").click()
    expect(page.get_by_text("grey, sample 1", exact=True)).to_be_visible()


def test_the_client_form_follows_the_vendors(own_home, page, grey, tmp_path):
    with Server(tmp_path) as server:
        page.goto(f"{server.url}/adapt?view=Client")
        expect(page.get_by_text(re.compile(r"1\. Inheritability .*: Recorded"))).to_be_visible()
        vendor = domainlock.inherit(grey, steps=10, negative_steps=10, negative_count=100, progress=False)
        page.get_by_text("Results", exact=True).click()
        page.get_by_text("Repeat this run").click()
        expect(page.get_by_text("domainlock inherit")).to_be_visible()
        page.get_by_text("Client", exact=True).click()
        expect(page.get_by_text(re.compile(r"1\. Inheritability .*: Vendor: grey"))).to_be_visible()
        delete_runs([vendor])
        page.reload()
        expect(page.get_by_text(re.compile(r"1\. Inheritability .*: Recorded"))).to_be_visible()
