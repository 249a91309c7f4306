import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.server import Server

expect.set_options(timeout=int(os.environ.get("BROWSER_SECONDS", 90)) * 1000)

# Reports an error box however briefly it shows, and on whichever page.
WATCH_FOR_ERRORS = """
new MutationObserver(() => {
    const textOf = name => document.querySelector(`[data-testid=${name}]`)?.textContent;
    const ours = /(Something went wrong|That did not work).{0,300}/;
    const text = textOf("stException") ?? textOf("stMain")?.match(ours)?.[0];
    if (text) console.error(`ERROR BOX on ${location.href}: ${text}`);
}).observe(document, {childList: true, subtree: true, characterData: true});
"""


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("DOMAINLOCK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as running:
        yield running


@pytest.fixture
def page(new_visitor):
    return new_visitor()


@pytest.fixture
def new_visitor(browser):
    """Gives a page with cookies of its own. Fails the test if one shows an error, or asks another host for anything."""
    contexts, requests, messages = [], [], []

    def visit(width=1280, height=1000):
        contexts.append(context := browser.new_context(viewport={"width": width, "height": height}))
        context.add_init_script(WATCH_FOR_ERRORS)
        context.on("console", lambda message: messages.append(message.text))
        context.on("request", lambda request: requests.append(request.url))
        return context.new_page()

    yield visit
    for context in contexts:
        context.close()
    assert {text for text in messages if text.startswith("ERROR BOX")} == set()
    assert [url for url in requests if not url.startswith(("http://127.0.0.1:", "data:", "blob:"))] == []
