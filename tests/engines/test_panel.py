"""The page's device check, and its account of how a run's engine was chosen."""

import re

import pytest
from playwright.sync_api import expect

from depthlab.visitor import link

SETUP = {"hidden": [8, 8], "train_size": 100, "validation_size": 50, "test_size": 50, "epochs": 1}
PATIENCE = {"timeout": 240_000}


@pytest.fixture
def visit(context, spied_page):
    context.set_default_timeout(PATIENCE["timeout"])
    context.add_init_script("delete Navigator.prototype.serviceWorker")
    return lambda patch, **settings: spied_page(patch, link(**SETUP | settings))


def test_the_check_tries_every_engine_and_its_result_can_be_copied(context, visit):
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    page = visit("OffscreenCanvas.prototype.getContext = () => null;", panel="device")
    page.get_by_role("button", name="Check this device").click()
    page.get_by_role("button", name="Copy the result").click()
    cards = page.get_by_role("list", name="Engines on this device").get_by_role("listitem")
    cpu, webgpu, webgl = cards.all_inner_texts()
    for card in (cpu, webgpu):
        assert re.search(r"Passed.*[\d.]+ ms a step.*\d+ tensors match", card, re.DOTALL)
    assert re.search("Cannot be used.*no WebGL 2 context", webgl, re.DOTALL)

    expect(page.get_by_text("Copied.")).to_be_visible(**PATIENCE)
    copied = page.evaluate("navigator.clipboard.readText()")
    assert "widths 784-8-8-10, batch 64" in copied
    assert re.findall(r"^(\w+): (passed|failed)", copied, re.MULTILINE) == [
        ("CPU", "passed"),
        ("WebGPU", "passed"),
        ("WebGL", "failed"),
    ]

    page.evaluate("() => { navigator.clipboard.writeText = () => Promise.reject(); }")
    page.get_by_role("button", name="Copy the result").click()
    assert page.get_by_role("textbox", name="Result").input_value() == copied


def test_a_run_shows_each_attempt_with_its_time_and_reason(visit):
    page = visit(
        """GPU.prototype.requestAdapter = async () => null;
        OffscreenCanvas.prototype.getContext = () => null;""",
        plan="single",
        seeds=1,
    )
    page.get_by_role("button", name="Run", exact=True).click()
    page.locator("tr[data-status=completed]").wait_for()
    page.get_by_role("tab", name="Inspect").click()
    page.get_by_text("How its engine was chosen").click()
    rows = page.get_by_role("group", name="Engines that were tried").locator("tbody tr")
    rows.first.wait_for()
    cpu, webgpu, webgl = rows.all_inner_texts()
    assert re.match(r"CPU\tChosen\t[\d.]+ ms\t[\d.]+ s\t", cpu)
    assert re.match(r"WebGPU\tNot used\t\S\t[\d.]+ s\t.*no WebGPU adapter", webgpu)
    assert re.match(r"WebGL\tNot used\t\S\t[\d.]+ s\t.*no WebGL 2 context", webgl)
