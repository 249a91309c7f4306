import pytest
from playwright.sync_api import expect

from tests.browser.actions import button, go_to_page, set_steps, settled, shown_run
from tests.browser.server import Server
from tests.helpers import EXAMPLES

METHOD = """
from domainlock import Losses, Method

class Wordy(Method):
    name = "wordy"
    word: str = "loss"
    sizes: list[int] = [1]

    def losses(self, step):
        batch = step.authorized()
        return Losses({self.word: step.supervised_loss(*step.logits(batch), batch.labels)})
"""


@pytest.mark.slow
def test_plugins_reach_the_forms_and_their_run_opens_without_them(own_home, page, tmp_path):
    def fill(name, text):
        page.get_by_role("textbox", name=name).fill(text)
        page.keyboard.press("Enter")
        settled(page)

    (tmp_path / "wordy.py").write_text(METHOD)
    with Server(tmp_path, options=["--plugin", "wordy.py", "--plugin", str(EXAMPLES / "own_attack.py")]) as server:
        page.goto(f"{server.url}/setup")
        page.get_by_role("radio", name="wordy").click()
        settled(page)
        set_steps(page, 20)
        fill("Word", "mine")
        fill("Sizes", "[3, 4")
        expect(page.get_by_text("sizes: Input should be a valid list")).to_be_visible()
        fill("Sizes", "[3, 4]")
        button(page, "Train").click()
        expect(page.get_by_text("On held-out images")).to_be_visible()
        run = shown_run(page)
        assert (run.config.method.sizes, [*run.points[-1].losses]) == ([3, 4], ["mine"])
        go_to_page(page, "Audit")
        page.get_by_text("Choose the attacks").click()
        expect(page.get_by_role("spinbutton", name="Copies")).to_have_value("4")

        server.options = ()
        server.restart()
        page.goto(f"{server.url}/train?run={run.id}")
        expect(page.get_by_text("On held-out images")).to_be_visible()
        go_to_page(page, "Set up")
        expect(page.get_by_role("radio", name="Seal", exact=True)).to_be_checked()
