"""The finite-sum and coordinate-check panels, against the command line's numbers."""

import json
import shlex

import pytest
from playwright.sync_api import expect

from depthlab.experiments.finite_sum import exact
from depthlab.visitor import link
from studies.fakes import invoke


@pytest.fixture(scope="module")
def visitor(shared_visit, site_url):
    return shared_visit(site_url + "#lesson=finite-sum")


def open_panel(visitor, panel, **settings):
    address = link(panel=panel, panel_state=json.dumps(settings))
    visitor.page.evaluate("hash => { location.hash = hash }", address)
    return visitor.page.locator(f"#panel-{panel}")


def expect_what_its_command_prints(panel):
    _, *arguments = shlex.split(panel.locator("code").inner_text())
    printed = json.loads(invoke(*arguments, "--json").stdout)
    sentences = [finding["text"] for finding in printed["findings"]]
    expect(panel.get_by_role("listitem")).to_have_text(sentences)
    (table,) = printed["tables"]
    cells = panel.get_by_role("table").locator("tbody th, tbody td")
    expect(cells).to_have_text([cell for row in table["rows"] for cell in row])


def test_the_lesson_opens_on_the_papers_setting(visitor):
    panel = visitor.page.get_by_role("tabpanel", name="Finite sum")
    expect(panel.get_by_role("listitem")).to_contain_text(["717", "669", "335", "313"])
    expect(panel.locator("[data-chart]")).to_have_count(2)
    expect(visitor.field("Condition number, exactly")).to_have_value("200")


def test_the_exact_curves_follow_the_sliders(visitor):
    panel = visitor.tab("Finite sum")
    for label, key in (("Condition number", "ArrowLeft"), ("Functions, n", "ArrowRight")):
        for _ in range(3):
            panel.get_by_role("slider", name=label).press(key)
    expected = [finding.text for finding in exact(n=1000, condition=100).findings]
    expect(panel.get_by_role("listitem")).to_have_text(expected)


def test_unstable_runs_are_explained_and_bad_settings_named(visitor):
    panel = open_panel(visitor, "finite-sum", n=2, condition=1000, max_epochs=300)
    expect(panel.get_by_role("listitem")).to_contain_text(["which is unstable"])
    expect(panel.locator("[data-chart]")).to_have_count(0)
    expect(visitor.button("Simulate")).to_be_disabled()
    visitor.field("Functions, n, exactly").fill("7")
    expect(panel.get_by_role("alert")).to_contain_text("n: expected")


def test_a_simulation_fills_in_and_stop_keeps_its_dots(visitor):
    panel = open_panel(visitor, "finite-sum", repetitions=300, points=200, n=2000)
    expect(panel.locator("code")).to_contain_text("--points 200")
    visitor.button("Simulate").click()
    expect(panel.locator(".dots").first).to_be_attached()
    assert 0 < panel.get_by_role("progressbar").evaluate("bar => bar.value") < 1
    visitor.button("Stop").click()
    expect(panel.get_by_role("status")).to_contain_text("Stopped at")
    expect(panel.locator(".dots").first).to_be_attached()


def test_a_simulation_gives_the_command_lines_numbers(visitor, axe_findings):
    panel = open_panel(visitor, "finite-sum", n=40, condition=10, points=4, repetitions=50)
    expect(panel.locator("code")).to_contain_text("--points 4")
    visitor.button("Simulate").click()
    expect(panel.get_by_role("status")).to_have_text("The simulation is complete.")
    expect_what_its_command_prints(panel)
    assert not axe_findings(visitor.page)


def test_the_coordinate_check_gives_the_command_lines_slopes(visitor, axe_findings):
    panel = open_panel(visitor, "coordinate-check", widest=128, seeds=10)
    expect(panel.locator("code")).to_contain_text("--width 128 --seeds 10")
    expect(panel.locator("[data-chart]")).to_contain_text(["lazy fit, slope −0."] * 2)
    expect_what_its_command_prints(panel)
    assert not axe_findings(visitor.page)


def test_a_coordinate_check_explains_divergence_and_can_be_stopped(visitor):
    panel = open_panel(visitor, "coordinate-check", widest=64, seeds=1, steps=20, lr=1e20)
    expect(panel.get_by_role("alert")).to_contain_text("diverged; try a lower rate")
    open_panel(visitor, "coordinate-check", widest=2048, seeds=1000)
    visitor.button("Stop").click()
    expect(visitor.button("Check")).to_be_visible()
    expect(panel.get_by_role("alert")).to_have_count(0)
