import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.server import Server

expect.set_options(timeout=int(os.environ.get("PAGE_TIMEOUT", 90)) * 1000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as running:
        yield running


@pytest.fixture
def page(browser):
    """Fails its test if the page asks any other host for anything."""
    context = browser.new_context(viewport={"width": 1280, "height": 1000})
    requests = []
    context.on("request", lambda request: requests.append(request.url))
    yield context.new_page()
    context.close()
    assert [url for url in requests if not url.startswith(("http://127.0.0.1:", "data:", "blob:"))] == []
