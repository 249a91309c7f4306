"""The app in Chromium, which shares the cores: from an action until its answer is on screen."""

import json
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks.serving import served
from benchmarks.speed.line import TRIALS, Line
from benchmarks.speed.scale import write_images
from domainlock.runs.catalogue import recorded_run
from domainlock.storage import runs_folder

# Each page, with words that its script writes near its end.
_PAGES = {
    "Tour": r"reads \d",
    "Set up": "4. Train",
    "Train": "Repeat this run",
    "Map": "Download the coordinates",
    "Audit": "The control starts from",
    "Compare": "Percent on held-out images",
    "Authorize": "Nearest authorized",
}
_SECONDS_TO_READ = 2


def lines() -> Iterator[Line]:
    waits: dict[str | tuple[str, str], list[float]] = defaultdict(list)
    images = sorted(write_images(runs_folder().with_name("images"), 9).glob("*/*"))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in TRIALS:
            page, began = browser.new_page(), time.perf_counter()
            with served() as (address, _):
                waits["Server: from the command until it listens"].append(time.perf_counter() - began)
                waits["First page of a fresh server"].append(
                    _wait(page, partial(page.goto, address, wait_until="commit"), "Undo it")
                )
                for visit in ("first", "again"):
                    for name, words in _PAGES.items():
                        page.wait_for_timeout(1000 * _SECONDS_TO_READ if visit == "first" else 500)
                        link = page.locator("header").get_by_role("link", name=name)
                        waits[name, visit].append(_wait(page, partial(link.dispatch_event, "click"), words))
                for image in images[:3]:
                    page.goto(f"{address}/authorize")
                    page.get_by_text("Nearest authorized").first.wait_for()
                    for clear in page.get_by_role("button", name="Clear").all():
                        clear.click()
                    page.wait_for_timeout(500)
                    upload = partial(page.get_by_label("Your images").locator("input").set_input_files, image)
                    waits["One uploaded image, warm"].append(_wait(page, upload, "1 (un)?authorized"))
            page.close()
        medians = {work: median(values) for work, values in waits.items()}
        yield from (Line(work, seconds) for work, seconds in medians.items() if isinstance(work, str))
        for visit, words in (("first", "A page's first visit"), ("again", "A page change, warm")):
            each = {name: medians[name, visit] for name in _PAGES}
            yield Line(f"{words}: median page", median(each.values()))
            yield Line(f"{words}: slowest ({max(each, key=each.__getitem__)})", max(each.values()))
        for count in (50, 500):
            _copy_runs(count)
            with served() as (address, _):
                page = browser.new_page()
                visit_compare = partial(page.goto, f"{address}/compare", wait_until="commit")
                yield Line(
                    f"Compare with {count} runs, as a fresh server's first page",
                    _wait(page, visit_compare, _PAGES["Compare"]),
                )
                trials = []
                for name in ("Home", "Compare") * len(TRIALS):
                    page.wait_for_timeout(1000 * _SECONDS_TO_READ)
                    click = partial(page.locator("header").get_by_role("link", name=name).dispatch_event, "click")
                    trials.append(_wait(page, click, _PAGES.get(name, "Undo it")))
                yield Line(f"Compare with {count} runs, warm", median(trials[1::2]))


def _wait(page: Page, action: Callable[[], object], words: str) -> float:
    began = time.perf_counter()
    action()
    shown = "words => new RegExp(words).test(document.querySelector('[data-testid=stMain]')?.textContent)"
    page.wait_for_function(shown, arg=words, polling=20)
    return time.perf_counter() - began


def _copy_runs(count: int) -> None:
    """Ten seeds each of many settings."""
    for number in range(count):
        folder = runs_folder() / f"copy-{number}"
        shutil.copytree(
            recorded_run(), folder, ignore=shutil.ignore_patterns("*.safetensors", "audit"), dirs_exist_ok=True
        )
        header = json.loads((folder / "config.json").read_bytes())
        header["id"] = folder.name
        header["settings"] |= {"seed": number % 10, "strength": 1 + number // 10}
        (folder / "config.json").write_text(json.dumps(header), encoding="utf-8")
