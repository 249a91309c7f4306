"""Films the real app for the README: docs/demo.webp. Training is sped up."""

import io
import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.serving import served

FILE = Path(__file__).parents[1] / "docs" / "demo.webp"


def film(page: Page) -> list[tuple[bytes, int]]:
    """Frames, with the milliseconds that each is shown."""
    frames = []

    def hold(words: str, milliseconds: int) -> None:
        page.get_by_text(words).first.wait_for(timeout=300_000)
        page.wait_for_timeout(1500)
        frames.append((page.screenshot(), milliseconds))

    hold("Undo it", 2000)
    page.get_by_role("button", name="Train the live demo").click()
    hold("Drop on authorized", 200)
    while page.get_by_text("Training…").count():
        frames.append((page.screenshot(), 200))
        page.wait_for_timeout(1000)
    hold("Network alone: ", 2000)
    page.get_by_role("link", name="Authorize").click()
    hold("Nearest authorized", 2000)
    page.get_by_text("Play", exact=True).click()
    for _ in range(4):
        hold("Your image", 700)
        page.get_by_role("slider", name="Background").press("PageUp")
    page.goto(page.url.split("/authorize")[0] + "/audit?run=recorded")
    hold("The control is", 2500)
    return frames


def main() -> None:
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        os.environ["DOMAINLOCK_HOME"] = home
        with served() as (address, _):
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(address)
            pictures, durations = zip(*film(page), strict=True)
    first, *others = (Image.open(io.BytesIO(picture)) for picture in pictures)
    first.save(FILE, save_all=True, append_images=others, duration=durations, loop=0, quality=70)


if __name__ == "__main__":
    main()
