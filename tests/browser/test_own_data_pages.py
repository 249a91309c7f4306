import io

from playwright.sync_api import expect

import domainlock
from domainlock.data.uploads import uploaded_archives
from tests.browser.actions import MARKUP, button, choose, downloaded, set_steps, settled, shown_run, upload, zipped
from tests.browser.server import Server
from tests.helpers import make_domain, make_zip


def test_upload_check_rename_train_export_and_import(page, grey, amber, tmp_path, own_home):
    files = zipped(grey, "all/a grey/") | zipped(amber, f"all/b {MARKUP}/") | {"all/a grey/down/bad.png": b""}
    files = {name.replace(f"{MARKUP}/spot/", f"{MARKUP}/spots/"): content for name, content in files.items()}
    with Server(tmp_path) as server:
        page.goto(f"{server.url}/setup")
        archive = page.get_by_role("tabpanel", name="Upload a zip").locator("input[type=file]")
        upload(archive, "half.zip", b"PK and no more")
        expect(page.get_by_text("Cannot open half.zip as a zip")).to_be_visible()
        assert uploaded_archives() == []
        upload(archive, "../mine.zip", make_zip(io.BytesIO(), files).getvalue())
        expect(page.get_by_text(f"Seal locks a grey against b {MARKUP}.")).to_be_visible()
        expect(page.get_by_text("bad.png. The file is empty.")).to_be_visible()
        settled(page)
        choose(page, "Is the same class as", "spot")
        expect(page.get_by_text("spots counts as spot")).to_be_visible()
        set_steps(page, 2)
        button(page, "Train").click()

        page.get_by_role("button", name="Export").click(timeout=90_000)
        run, model = shown_run(page), downloaded(page, "Model file")
        assert run.config.rename == {"spots": "spot"}
        assert not any("spots" in note for note in run.setup.notes)
        assert not any("mine" in path.name for path in tmp_path.rglob("*"))

        page.get_by_role("link", name="Authorize").click()
        page.get_by_role("button", name="Import a model").click()
        field = page.get_by_test_id("stPopoverBody").locator("input[type=file]")
        upload(field, "cut.safetensors", model[:-5])
        expect(page.get_by_text("The file is damaged")).to_be_visible()
        upload(field, "mine.safetensors", model)
        expect(page.get_by_text("WHAT WAS MEASURED")).to_be_visible()
        assert run.result.with_guard.verdict != "locked"
        expect(page.get_by_text(f"with its guard: {run.result.with_guard.verdict}")).to_be_visible()
        page.keyboard.press("Escape")
        tried = dict(list(zipped(grey).items())[:3])
        upload(page.locator("input[type=file][multiple]"), "some.zip", make_zip(io.BytesIO(), tried).getvalue())
        for number, found in enumerate(domainlock.check(run, sorted(tried.items()))):
            expect(page.locator(f".st-key-decision-{number}")).to_contain_text(found.reason)

        page.goto(f"{server.url}/setup")  # A new session still has the upload, and can delete it.
        remove = page.get_by_role("button", name="Remove").filter(visible=True)
        for left in (2, 1):
            expect(remove).to_have_count(left)
            settled(page)
            remove.first.click()
        button(page, "Delete the upload").click()
        expect(remove).to_have_count(0)
        assert uploaded_archives() == [] and not list(tmp_path.rglob("*.pixels"))


def test_an_uploaded_folder_keeps_its_classes(page, tmp_path, own_home):
    with Server(tmp_path) as server:
        page.goto(f"{server.url}/setup")
        page.get_by_role("tab", name="Upload a folder").click()
        page.locator("input[webkitdirectory]").set_input_files(make_domain(tmp_path / "shapes", per_class=6))
        button(page, "Add 18 files").click()
        expect(page.get_by_text("18 images in 3 classes")).to_be_visible()
        expect(page.get_by_text("Seal locks shapes.")).to_be_visible()
        expect(page.get_by_text("The files are in order")).to_be_visible()
        expect(page.get_by_text("refuse up to about 25.0% of new")).to_be_visible()


def test_an_archive_may_be_larger_than_the_limit_for_images(page, grey, tmp_path, own_home):
    archive = make_zip(tmp_path / "large.zip", zipped(grey, "large/") | {"large/.padding": bytes(110 << 20)})
    with Server(tmp_path) as server:
        page.goto(f"{server.url}/setup")
        page.get_by_role("tabpanel", name="Upload a zip").locator("input[type=file]").set_input_files(archive)
        expect(page.get_by_text("Seal locks large")).to_be_visible()
