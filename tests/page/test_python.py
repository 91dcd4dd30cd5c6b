"""The Python panel, in one page that its tests share: Pyodide is slow to start."""

import base64
import gzip
import re

import pytest
from playwright.sync_api import expect

from depthlab.visitor import link
from studies.examples import EXAMPLES, missing_lines

SETTLED = re.compile("Finished in|Ended with an error|Stopped")
TINY = "hidden=[16, 16], train_size=200, validation_size=100, test_size=100"
# A loaded machine may need longer than the half second that a script has to answer Stop.
STRETCH_TIMERS = """() => {
  const original = setTimeout;
  globalThis.setTimeout = (action, ms) => original(action, ms >= 500 ? 100 * ms : ms);
  globalThis.restoreTimers = () => void (globalThis.setTimeout = original);
}"""
DROP_FILE = """code => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([code], "dropped.py"));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


class Panel:
    def __init__(self, visitor):
        self.visitor, self.page = visitor, visitor.page
        self.root = visitor.tab("Python")
        self.editor = self.root.get_by_role("textbox", name="Python code")
        self.output = self.root.get_by_role("region", name="Output")
        self.status = self.root.locator(".script-status")

    def press(self, name):
        self.root.get_by_role("button", name=name, exact=True).click()

    def write(self, code):
        self.editor.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(code)

    def run(self, code=None, button="Run"):
        """Gives the status line with which the script ended."""
        if code is not None:
            self.write(code)
        self.press(button)
        return self.ended()

    def ended(self):
        expect(self.status).to_have_text(SETTLED)
        return self.status.inner_text()

    def runs_of(self, arm):
        """The statuses of an arm's rows in the Runs table."""
        rows = self.visitor.rows().filter(has=self.page.locator(f"button:text-is('{arm}')"))
        return rows.evaluate_all("rows => rows.map((row) => row.dataset.status)")


@pytest.fixture(scope="module")
def panel(shared_visit):
    return Panel(shared_visit())


def test_the_menu_holds_the_manuals_examples(panel):
    options = panel.root.locator("optgroup[label=Examples] option")
    expect(options).to_have_text(list(EXAMPLES))
    assert len(EXAMPLES) >= 6


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_prints_what_the_manual_says(panel, name):
    panel.root.get_by_label("Script", exact=True).select_option(label=name)
    status = panel.run()
    assert status.startswith("Finished"), panel.output.inner_text()
    assert not missing_lines(name, panel.output.inner_text())


def test_runs_join_the_table_and_can_be_read_back(panel):
    panel.run(f"import depthlab\nawait depthlab.run({TINY}, epochs=1, arm='scripted')")
    expect(panel.output.get_by_role("table").first).to_contain_text("scripted")
    assert panel.runs_of("scripted") == ["completed"]
    panel.run("import depthlab\nprint([each.arm for each in await records_on_show()])")
    expect(panel.output).to_have_text("['scripted']")


def test_a_traceback_holds_only_the_scripts_lines_and_leads_to_them(panel):
    code = "import depthlab\nasync def train():\n    await depthlab.run(lr=-1)\nawait train()"
    assert panel.run(code) == "Ended with an error."
    text = panel.output.get_by_role("alert").inner_text()
    assert re.findall(r'File "(.*)", line (\d+)', text) == [("script.py", "4"), ("script.py", "3")]
    assert "await depthlab.run(lr=-1)" in text
    assert "\nLabError: lr:" in text
    panel.press("Go to line 3")
    expect(panel.root.locator(".cm-activeLineGutter").first).to_have_text("3")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("print('ran')\nif True\n", "SyntaxError: expected ':'"),
        ("import torch", "The page has the standard library, NumPy"),
        ("import depthlab\ndepthlab.run().status", "Is an `await` missing"),
        ("input()", "has no input()"),
        ("def f():\n    f()\nf()", "RecursionError"),
        ("import depthlab\nawait depthlab.run(dataset='x')", "not one of this page's datasets"),
        ("import depthlab\nawait depthlab.run_study('lazy-rich-cifar10')", "depthlab-train"),
        ("import depthlab\nawait depthlab.run_study('samplers', 'x')", "keeps its runs itself"),
        ("raise ValueError('<img src=x>')", "ValueError: <img src=x>"),
    ],
)
def test_a_mistake_is_explained(panel, code, message):
    assert panel.run(code) == "Ended with an error."
    expect(panel.output.get_by_role("alert")).to_contain_text(message)
    expect(panel.output.locator("[data-kind=out], img")).to_have_count(0)


def test_a_selection_keeps_the_variables_and_a_whole_run_does_not(panel):
    panel.run("answer = 6 * 7")
    panel.write("answer")
    panel.run(button="Run selection")
    expect(panel.output).to_have_text("42")
    panel.run()
    expect(panel.output).to_contain_text("NameError")


def test_a_flood_of_output_keeps_its_start_and_end(panel):
    panel.run("for i in range(30_000):\n    print('line', i)")
    text = panel.output.inner_text()
    assert text.startswith("line 0\n")
    assert "characters were left out" in text
    assert text.strip().endswith("line 29999")


def test_stop_ends_training_and_keeps_the_variables(panel):
    panel.write(
        f"import depthlab\nfirst = await depthlab.run({TINY}, epochs=1, arm='short')\n"
        f"await depthlab.run({TINY}, epochs=10_000, batch_size=1, arm='long')"
    )
    panel.press("Run")
    expect(panel.visitor.rows().first).to_contain_text("short")
    panel.page.evaluate(STRETCH_TIMERS)
    panel.press("Stop")
    status = panel.ended()
    panel.page.evaluate("restoreTimers()")
    assert status.startswith("Stopped. Finished runs are kept.")
    assert panel.runs_of("short") == ["completed"]
    assert "completed" not in panel.runs_of("long")
    expect(panel.page.locator("#run")).to_have_text("Run")
    assert "restarted" not in status
    panel.write("first.status")
    panel.run(button="Run selection")
    expect(panel.output).to_have_text("'completed'")


def test_stop_ends_an_endless_loop_and_keeps_the_finished_runs(panel):
    panel.write(
        f"import depthlab\nawait depthlab.run({TINY}, epochs=1, arm='before')\n"
        "print('looping')\nwhile True:\n    pass"
    )
    panel.press("Run")
    expect(panel.output).to_have_text("looping")
    panel.press("Stop")
    assert "Python was restarted" in panel.ended()
    assert panel.runs_of("before") == ["completed"]
    panel.run("print([each.arm for each in await records_on_show()])")
    expect(panel.output).to_have_text("['before']")


def test_code_from_a_link_or_a_file_waits_for_run(panel, tmp_path):
    def code(arm):
        return f"import depthlab\nawait depthlab.run({TINY}, epochs=1, arm='{arm}')\nprint('{arm}')"

    warning = panel.root.get_by_text("came from a link or a file, and has not run")
    packed = base64.urlsafe_b64encode(gzip.compress(code("linked").encode())).decode().rstrip("=")
    address = link(backend="cpu", panel="python", panel_state=f"1.{packed}")
    panel.page.evaluate("hash => { location.hash = hash }", address)
    expect(panel.editor).to_contain_text("linked")
    expect(warning).to_be_visible()
    (tmp_path / "sent.py").write_bytes(code("opened").replace("\n", "\r\n").encode("utf-8-sig"))
    panel.visitor.upload("Open…", tmp_path / "sent.py")
    expect(panel.editor).to_contain_text("opened")
    expect(warning).to_be_visible()
    panel.page.evaluate(DROP_FILE, code("dropped in"))
    expect(panel.editor).to_contain_text("dropped in")
    expect(warning).to_be_visible()
    # Scripts run in turn, so whatever had started by itself would have trained before this one.
    assert panel.run("print('mine')").startswith("Finished")
    assert panel.runs_of("linked") == panel.runs_of("opened") == panel.runs_of("dropped in") == []
    panel.root.get_by_label("Script", exact=True).select_option(label="From a link")
    panel.run()
    assert panel.runs_of("linked") == ["completed"]
    expect(warning).to_be_hidden()


def test_a_damaged_link_is_refused(panel):
    address = link(backend="cpu", panel="python", panel_state="1.H4sIAAAA")
    panel.page.evaluate("hash => { location.hash = hash }", address)
    expect(panel.page.get_by_text("the link is cut short or damaged")).to_be_visible()


def test_the_panel_is_accessible(panel, axe_findings):
    panel.run("print('out')\n1 / 0")
    assert not axe_findings(panel.page)


def test_a_script_is_saved_kept_and_shared(panel, visit):
    code = "print('größe ≥ 1')"
    panel.write(code)
    saved = panel.visitor.download(panel.root.get_by_role("button", name="Save", exact=True))
    assert saved.read_text("utf-8") == code
    panel.press("Link…")
    address = panel.visitor.field("Link").input_value()
    panel.page.reload()
    expect(Panel(panel.visitor).editor).to_have_text(code)
    stranger = Panel(visit(address))
    expect(stranger.editor).to_have_text(code)
    expect(stranger.root.get_by_text("has not run")).to_be_visible()
    expect(stranger.status).to_be_empty()
