import io

from PIL import Image
from playwright.sync_api import expect

from domainlock.runs.catalogue import recorded_run
from tests.browser.actions import button, settled


def test_the_tour_works_from_end_to_end(server, page):
    page.goto(server.url)
    expect(page.get_by_test_id("stMetric").first).to_contain_text(
        f"{recorded_run().result.network.authorized_accuracy:.0%}"
    )
    page.get_by_role("link", name="Take the tour").click()
    for title in ("never meant to", "Lock it", "χ² ball", "Splice two", "Adapt it as", "undo the lock"):
        expect(page.get_by_role("heading", name=title)).to_be_visible()
        expect(page.locator(".js-plotly-plot").filter(visible=True).first).to_be_visible()
        settled(page)
        if title != "undo the lock":
            button(page, "Next").click()
    page.goto(f"{server.url}/tour?part=3&rho=0.05")
    expect(page.get_by_text("These weights lie 0.05 from equal")).to_be_visible()


def test_a_replay_is_restored_by_its_address_and_its_chart_downloads(server, page):
    run = recorded_run()
    page.goto(f"{server.url}/train?run={run.id}")
    settled(page)
    page.get_by_role("slider", name="Replay").press("Home")
    early = f"{run.setup.drops_at(run.points[0]).authorized_accuracy:.1%}"
    expect(page.get_by_test_id("stMetric").nth(2)).to_contain_text(early)
    page.reload()
    expect(page.get_by_test_id("stMetric").nth(2)).to_contain_text(early)
    page.locator(".js-plotly-plot").first.hover()
    with page.expect_download() as download:
        page.locator(".modebar-btn").first.click()
    assert Image.open(io.BytesIO(download.value.path().read_bytes())).size == (2400, 1350)


def test_a_phone_closes_the_menu_and_keeps_the_verdict_on_the_screen(server, new_visitor):
    page = new_visitor(390, 760)
    page.goto(f"{server.url}/authorize?run=recorded&mode=Play")
    page.get_by_role("slider", name="Background").press("End")
    expect(verdict := page.locator(".st-key-verdict")).to_contain_text("Unauthorized")
    expect(verdict).to_be_in_viewport(ratio=1)
    page.get_by_test_id("stExpandSidebarButton").click()
    (tour := page.get_by_role("link", name="Tour")).click()
    expect(page.get_by_role("heading", name="never meant to")).to_be_visible()
    expect(tour).not_to_be_in_viewport()


def test_the_decision_follows_the_sliders_and_a_drawing(server, page):
    page.goto(f"{server.url}/authorize?run=recorded&mode=Play")
    decision = page.locator(".st-key-decision-0")
    expect(decision).to_contain_text("It looks like the authorized images")
    page.get_by_role("slider", name="Background").press("End")
    expect(decision).to_contain_text("Answer: refused")
    page.reload()
    expect(decision).to_contain_text("Answer: refused")
    button(page, "Reset").click()
    expect(decision).to_contain_text("It looks like the authorized images")

    page.get_by_text("Draw", exact=True).click()
    expect(page.get_by_text("No image yet")).to_be_visible()
    box = page.get_by_role("img", name="A pad to draw on").bounding_box()
    page.mouse.move(box["x"] + 120, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + 105, box["y"] + 190, steps=6)
    page.mouse.up()
    expect(decision).to_contain_text("Unlocked network: 1")
