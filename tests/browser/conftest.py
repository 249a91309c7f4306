import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.server import Server

expect.set_options(timeout=90_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as running:
        yield running


@pytest.fixture
def page(new_visitor):
    return new_visitor()


@pytest.fixture
def new_visitor(browser):
    """Gives a page with cookies of its own. Fails the test if one asks any other host for anything."""
    contexts, requests = [], []

    def visit():
        contexts.append(context := browser.new_context(viewport={"width": 1280, "height": 1000}))
        context.on("request", lambda request: requests.append(request.url))
        return context.new_page()

    yield visit
    for context in contexts:
        context.close()
    assert [url for url in requests if not url.startswith(("http://127.0.0.1:", "data:", "blob:"))] == []
