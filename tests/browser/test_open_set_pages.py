import csv
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from domainlock.data import builtin
from tests.browser.actions import button, settled, shown_run
from tests.helpers import encoded

CENTRES = "points => points.map(p => p.getBoundingClientRect()).map(r => [r.x + r.width / 2, r.y + r.height / 2])"


def upload(page, digits, label):
    found = builtin.load(digits)
    files = [
        {"name": f"{index}.png", "mimeType": "image/png", "buffer": encoded(Image.fromarray(image))}
        for index, image in enumerate(found.images[found.labels == label][:8])
    ]
    field = page.get_by_test_id("stMain").locator("input[type=file]")
    field.set_input_files(files if field.get_attribute("multiple") is not None else files[:1])


@pytest.mark.slow
def test_train_a_vendor_adapt_it_and_meet_an_unknown_digit(server, page):
    page.goto(f"{server.url}/adapt")
    page.get_by_text("Vendor", exact=True).click()
    button(page, "Train the vendor's model").click()
    button(page, "Adapt it as a client").click(timeout=120_000)
    expect(page.get_by_text("1. Inheritability 0.")).to_be_visible()
    expect(page.get_by_text("The vendor knows 6 classes: 0, 1, 2, 3, 4, 5.")).to_be_visible()
    button(page, "Adapt").click()
    expect(page.get_by_text("What the theory promises")).to_be_visible()

    page.reload()
    run = shown_run(page)
    assert run.result.images == 3000
    expect(page.get_by_text("Adapted from “Vendor: mnist-5k”")).to_be_visible()
    expect(page.get_by_test_id("stMetric").first).to_contain_text(f"{run.result.after.hos:.1%}")
    expect(page.get_by_alt_text("An image called unknown").first).to_be_visible()
    dimension = page.get_by_role("spinbutton", name="VC dimension")
    dimension.fill("1")
    dimension.press("Enter")
    expect(page.get_by_text("is within 0.")).to_be_visible()

    page.get_by_role("slider", name="Replay").press("Home")
    expect(page.get_by_text("HOS at step")).to_be_visible()
    page.get_by_text("Client", exact=True).click()
    page.get_by_text("More settings").click()
    page.get_by_role("spinbutton", name="Steps").fill("120")
    page.get_by_role("spinbutton", name="Steps").press("Enter")
    settled(page)
    button(page, "Adapt").click()
    expect(page.get_by_role("slider", name="Replay")).to_have_attribute("aria-valuetext", "120")
    expect(page.get_by_test_id("stMetric").first).to_contain_text(f"{shown_run(page).result.after.hos:.1%}")

    button(page, "Test images with this model").click()
    expect(page.get_by_text("printed-digits, sample 1", exact=True)).to_be_visible()
    upload(page, "printed-digits", 6)
    expect(page.get_by_text("0.png", exact=True).last).to_be_visible()
    expect(page.get_by_text("like none of the known classes").first).to_be_visible()


def test_the_map_moves(server, page):
    page.goto(f"{server.url}/map?run=recorded-client&network=In+training")
    chart = page.locator(".st-key-film")
    expect(chart.locator(".slider-label").first).to_contain_text("Step 200")
    last = chart.locator(".point").evaluate_all(CENTRES)
    chart.get_by_text("▶ Play").click()
    expect(chart.locator(".slider-label").first).to_contain_text(re.compile(r"Step (2|7|15|26)C"))
    assert chart.locator(".point").evaluate_all(CENTRES) != last


def test_explore_the_map(server, page):
    page.goto(server.url)
    page.get_by_role("link", name="Explore spliced negatives").click()
    expect(page.get_by_text("240 of the negatives that this run trained on")).to_be_visible()
    details, chart = page.locator(".st-key-details"), page.locator(".st-key-map")
    negatives, images = (chart.locator(".scatterlayer .trace").nth(index).locator(".point") for index in (0, 1))

    def click(points):
        """The one that lies furthest from any point of the other kind."""
        page.wait_for_timeout(1000)
        others = (images if points is negatives else negatives).evaluate_all(CENTRES)
        x, y = max(points.evaluate_all(CENTRES), key=lambda p: min(abs(p[0] - q[0]) + abs(p[1] - q[1]) for q in others))
        page.mouse.move(x, y)
        page.wait_for_timeout(300)
        page.mouse.click(x, y)

    click(images)
    expect(details).to_contain_text("mnist-5k:")
    expect(details.locator("img")).to_have_count(6)
    click(negatives)
    expect(details).to_contain_text("19 of 128 activations were changed")
    expect(chart.get_by_text("negative and parents")).to_be_visible()

    def shown_range():
        page.wait_for_timeout(1000)
        return chart.locator(".js-plotly-plot").evaluate("chart => chart.layout.xaxis.range")

    whole = shown_range()
    page.mouse.wheel(0, -300)
    zoomed = shown_range()
    button(page, "Clear the selection").click()
    expect(chart.get_by_text("negative and parents")).to_be_hidden()
    assert shown_range() == zoomed != whole
    chart.locator(".nsewdrag").dblclick(position={"x": 5, "y": 5})
    assert shown_range() == whole
    button(page, "Show a negative").click()

    page.get_by_text("Interpolate", exact=True).click()
    expect(details).to_contain_text("128 of 128 activations")
    expect(page.get_by_text("illustration")).to_be_visible()

    page.get_by_text("Lasso", exact=True).click()
    page.wait_for_timeout(2000)
    box = chart.locator(".nsewdrag").bounding_box()
    corners = [
        (box["x"] + box["width"] * x, box["y"] + box["height"] * y)
        for x, y in ((0.05, 0.05), (0.6, 0.05), (0.6, 0.9), (0.05, 0.9))
    ]
    page.mouse.move(*corners[0])
    page.mouse.down()
    for corner in corners[1:]:
        page.mouse.move(*corner, steps=8)
    page.mouse.up()
    expect(details).to_contain_text("negatives selected")

    upload(page, "mnist-5k", 2)
    expect(chart.get_by_text("your image")).to_be_visible()
    with page.expect_download() as download:
        button(page, "Download the coordinates").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert {row["domain"] for row in rows} == {"mnist-5k", "negatives", "your image"}
    assert {row["layout"] for row in rows} == {"UMAP"} and rows[-1]["answer"] == "2"
    assert {rows[-2]["first_parent"], rows[-2]["second_parent"]} < {row["file"] for row in rows}

    page.get_by_text("Pictures", exact=True).click()
    expect(chart.locator(".imagelayer image").nth(20)).to_be_visible()
