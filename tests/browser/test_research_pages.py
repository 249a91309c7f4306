import csv
import json
import shutil

import pytest
from playwright.sync_api import expect

from domainlock.runs.catalogue import find_run, list_runs
from tests.browser.actions import MARKUP, button, downloaded, settled
from tests.browser.server import Server


def test_compare_filters_exports_names_and_deletes_among_500_runs(locked_run, sealed_run, own_home, page):
    for number in range(500):
        run = (locked_run, sealed_run)[number % 2]
        folder = shutil.copytree(
            run,
            own_home / f"runs/copy-{number:03}",
            ignore=lambda _, names: [name for name in names if ".json" not in name],
        )
        header = json.loads((folder / "config.json").read_text())
        header["id"], header["settings"]["seed"] = folder.name, number // 2
        (folder / "config.json").write_text(json.dumps(header))
    with Server(own_home) as server:
        page.goto(f"{server.url}/compare?filter=grey")
        expect(page.get_by_text("500 runs.")).to_be_visible()
        for view in ("Trade-off", "Matrix", "Curves"):
            page.get_by_text(view, exact=True).click()
            settled(page)
            expect(page.locator(".js-plotly-plot")).to_be_visible()
        page.get_by_role("button", name="Export").click()
        rows = list(csv.DictReader(downloaded(page, "CSV").decode("utf-8-sig").splitlines()))
        assert [(row["Method"].split()[0], row["Seeds"]) for row in rows] == [("seal", "250"), ("tdso", "250")]
        assert {row["Judge"] for row in rows} == {"network alone"}
        assert float(rows[1]["Left"]) == pytest.approx(100 * locked_run.result.domains[1].network, abs=0.001)
        latex = downloaded(page, "LaTeX")
        assert latex.startswith(rb"\begin{tabular}") and b"& network alone &" in latex
        report = downloaded(page, "HTML report").decode()

        page.goto(f"{server.url}/compare?judge=With+guard")
        expect(page.get_by_text("503 runs.")).to_be_visible()
        page.get_by_role("button", name="Export").click()
        rows = csv.DictReader(downloaded(page, "CSV").decode("utf-8-sig").splitlines())
        assert [row["Judge"] for row in rows] == ["with guard"] * 2

        page.goto(f"{server.url}/compare?filter=copy-007")
        expect(page.get_by_text("1 run.")).to_be_visible()
        settled(page)
        page.get_by_test_id("stDataFrame").first.click(position={"x": 16, "y": 52})
        expect(page.get_by_text("1 ticked")).to_be_visible()
        page.get_by_role("button", name="Name").click()
        page.get_by_role("textbox", name="Name of the run").fill(MARKUP)
        button(page, "Save").click()
        settled(page)
        assert find_run("copy-007").name == MARKUP
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Delete").click()
        button(page, "Delete for good").click()
        expect(page.get_by_text("No run fits the filter")).to_be_visible()
        assert len(list_runs()) == 499
    page.goto("about:blank")
    page.set_content(report)
    expect(page.locator(".js-plotly-plot")).to_have_count(4)


def test_sweep_then_audit(own_home, page):
    with Server(own_home.parent) as server:
        page.goto(f"{server.url}/compare?view=Sweep")
        for role, name, text, key in (
            ("spinbutton", "Seeds", "1", "Enter"),
            ("textbox", "Settings", "steps = 60\nimage_size = 16\nsilence = 0", "Control+Enter"),
        ):
            page.get_by_role(role, name=name).fill(text)
            page.get_by_role(role, name=name).press(key)
            settled(page)
        button(page, "Sweep 2 runs").click()
        expect(page.get_by_text("2 finished")).to_be_visible()
        assert {(run.config.method.name, run.setup.plan.steps) for run in list_runs()} == {("seal", 60), ("tdso", 60)}

        page.get_by_role("link", name="Audit").click()
        expect(page.get_by_text("has not been audited")).to_be_visible()
        page.get_by_role("spinbutton", name="Steps").fill("4")
        page.get_by_role("spinbutton", name="Steps").press("Enter")
        settled(page)
        button(page, "Audit it").click()
        expect(page.get_by_text("Audit it again")).to_be_visible()
        settled(page)
        assert len(list_runs()[0].audit.points) == 15
