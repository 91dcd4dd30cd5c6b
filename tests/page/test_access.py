"""The page for everyone: keyboard, screen reader, light and dark, reduced motion, a phone."""

import pytest
from playwright.sync_api import expect

from page.steps import set_up

OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def visitor(shared_visit):
    """After a comparison that was run with the keyboard alone."""
    visitor = shared_visit(lesson="dropping", hide=[])
    tab_to(visitor, visitor.button("Run"))
    visitor.page.keyboard.press("Enter")
    visitor.findings()
    return visitor


def tab_to(visitor, target):
    for _ in range(100):
        visitor.page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"Tab never reached {target}")


def test_the_keyboard_reaches_findings_tables_tabs_and_dialogs(visitor):
    page, press = visitor.page, visitor.page.keyboard.press
    expect(page.locator(".toasts[aria-live]")).to_contain_text("Findings are ready. ")
    expect(visitor.button("Run")).to_be_focused()
    expect(visitor.button("Run")).not_to_have_css("outline-style", "none")
    tab_to(visitor, visitor.button("Run on a GPU…"))
    press("Enter")
    expect(page.get_by_role("dialog", name="Run this on a GPU")).to_be_visible()
    press("Escape")
    expect(visitor.button("Run on a GPU…")).to_be_focused()
    tab_to(visitor, visitor.button("About the diagram"))
    press("Space")
    expect(page.locator(":popover-open")).to_contain_text("The stem and the head")
    press("Escape")
    tab_to(visitor, visitor.button("See the findings"))
    press("Enter")
    expect(page.get_by_role("heading", name="Findings")).to_be_focused()
    tab_to(visitor, page.get_by_role("tab", name="Runs"))
    press("ArrowRight")
    expect(page.get_by_role("tab", selected=True)).to_have_text("Inspect")
    press("Home")
    expect(page.get_by_role("tab", name="Runs")).to_be_focused()


def test_every_chart_has_a_table(visitor):
    visitor.page.get_by_text("More charts and tables").click()
    expect(visitor.page.locator("[data-chart=depth-final]")).to_be_visible()
    for chart in visitor.page.locator(".curves .chart, .findings .chart").all():
        chart.get_by_role("button", name="Table of").press("Enter")
        expect(chart.locator("tbody tr").first).to_be_visible()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 390)])
def test_axe_finds_nothing_serious_and_nothing_overflows(visitor, axe_findings, scheme, width):
    page = visitor.page
    page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
    page.set_viewport_size({"width": width, "height": 844})
    page.locator("[data-section=more] details").evaluate("details => { details.open = true; }")
    page.wait_for_function(f"() => {OVERFLOW} === 0")
    assert axe_findings(page) == []
    for name in ("Lessons", "Share", "Run on a GPU…"):
        visitor.button(name).click()
        expect(page.get_by_role("dialog")).to_be_visible()
        assert axe_findings(page) == []
        assert page.locator("dialog").evaluate("box => box.scrollWidth <= box.clientWidth")
        visitor.button("Close").click()


def test_a_running_plan_on_a_phone_with_reduced_motion(visitor, axe_findings):
    page = visitor.page
    page.emulate_media(reduced_motion="reduce")
    page.set_viewport_size({"width": 390, "height": 844})
    set_up(visitor, hidden=[16] * 9, epochs=10_000, train_size=4000)
    visitor.start()
    expect(page.locator(".diagram .dropped").first).to_be_visible()
    assert page.evaluate("document.getAnimations().length") == 0
    expect(page.locator("html")).to_have_css("scroll-behavior", "auto")
    assert page.evaluate(OVERFLOW) == 0
    visitor.button("Stop").click()
    visitor.wait_for_end()
    assert axe_findings(page) == []


def test_the_theme_follows_the_system_until_it_is_chosen(visitor):
    body, light, dark = visitor.page.locator("body"), "rgb(244, 245, 247)", "rgb(15, 17, 21)"
    for scheme, color in (("dark", dark), ("light", light)):
        visitor.page.emulate_media(color_scheme=scheme)
        expect(body).to_have_css("background-color", color)
    visitor.button("Switch between light and dark").click()
    visitor.page.reload()
    expect(body).to_have_css("background-color", dark)
