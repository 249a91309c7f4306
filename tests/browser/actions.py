from playwright.sync_api import expect

from domainlock.runs.catalogue import find_run

MARKUP = "**b** <b>x :smile: $y$ ![i](j)"


def button(page, name):
    return page.locator("button[data-testid^=stBaseButton]").filter(has=page.get_by_text(name, exact=True))


def set_steps(page, steps):
    page.get_by_text("More settings").click()
    field = page.get_by_role("spinbutton", name="Steps")
    field.fill(str(steps))
    field.press("Enter")
    expect(page.get_by_text(f"{steps:,} steps of")).to_be_visible()


def shown_run(page):
    return find_run(page.url.split("run=")[1].split("&")[0])


def choose(page, box, option):
    field = page.get_by_role("combobox", name=box)
    field.scroll_into_view_if_needed()  # Scrolling closes the list.
    page.wait_for_timeout(300)
    field.fill(option)
    page.get_by_role("option", name=option, exact=True).click()


def go_to_page(page, name):
    page.locator("header").get_by_role("link", name=name).click()


def zipped(folder, above=""):
    return {f"{above}{file.relative_to(folder)}": file.read_bytes() for file in folder.rglob("*.png")}


def upload(field, name, content):
    field.set_input_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})


def downloaded(page, name):
    with page.expect_download(timeout=90_000) as download:
        button(page, name).click()
    return download.value.path().read_bytes()


def settled(page):
    """Waits for the page's script to end."""
    page.wait_for_timeout(300)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
