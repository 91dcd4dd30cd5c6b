"""Using the page as a visitor does. The page's tests and its benchmark share this."""

from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from playwright.sync_api import BrowserContext, Locator, Page

# Notes each change of the Run button's text, which a short run would make too fast to poll for.
PRESS_RUN = """button => {
  globalThis.planEnded = new Promise((resolve) => {
    const ended = (_, self) => button.textContent === "Run" && resolve(self.disconnect());
    new MutationObserver(ended).observe(button, { characterData: true, subtree: true });
  });
}"""


def link(**settings: Any) -> str:
    """The part of an address that holds these settings."""

    def spell(value: Any) -> str:
        if isinstance(value, list):
            return ",".join(map(spell, value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    return "#" + urlencode({name: spell(value) for name, value in settings.items()}, safe=",")


class Visitor:
    """One tab with the lab's user interface in it."""

    def __init__(self, context: BrowserContext, url: str) -> None:
        self.page: Page = context.new_page()
        self.page.goto(url)
        self.page.locator("#run").wait_for()

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label: str) -> Locator:
        return self.page.get_by_label(label, exact=True)

    def start(self, button: str = "Run") -> None:
        """Press Run, or another button that begins a plan."""
        self.page.locator("#run").evaluate(PRESS_RUN)
        self.button(button).click()

    def wait_for_end(self) -> None:
        """Of the plan that `start` began. Its runs are then stored."""
        self.page.evaluate("planEnded")

    def run(self, button: str = "Run") -> None:
        self.start(button)
        self.wait_for_end()

    def findings(self) -> Locator:
        """The findings' card, once Python has filled it."""
        self.page.locator(".findings .notes").wait_for(state="attached")
        return self.page.locator(".findings")

    def rows(self, status: str = "") -> Locator:
        """The runs on the first page of the Runs table."""
        return self.page.locator(f"tr[data-status='{status}']" if status else "tr[data-status]")

    def tab(self, title: str) -> Locator:
        """Open a panel below the findings, and give it."""
        self.page.get_by_role("tab", name=title, exact=True).click()
        return self.page.get_by_role("tabpanel", name=title, exact=True)

    def delete_all_runs(self) -> None:
        self.field("Tick all runs").check()
        self.button("Delete ticked…").click()
        self.button("Delete").click()
        self.page.locator("dialog").wait_for(state="detached")

    def download(self, button: Locator) -> Path:
        with self.page.expect_download() as download:
            button.click()
        return download.value.path()

    def upload(self, button: str, files: Any) -> None:
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files(files)
