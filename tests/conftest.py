"""Fixtures that several areas share: the built site in real Chromium, and the full oracle."""

import os

import msgspec
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from depthlab.chromium import launch_options
from depthlab.site.server import built_site, serving

# Spinning PyTorch threads would starve the other test process.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def site_url():
    with serving(built_site()) as url:
        yield url


# Playwright's sync API keeps an event loop running, which `asyncio.run` in other modules cannot
# share. So the browser lives no longer than the module that asked for it.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(**launch_options())
        yield chromium
        chromium.close()


@pytest.fixture
def context(browser):
    """A visitor with empty storage. An uncaught error in any of its pages fails the test."""
    errors = []
    with browser.new_context() as context:
        context.on("weberror", lambda error: errors.append(error.error))
        yield context
    assert not errors


@pytest.fixture
def open_lab(context):
    def open_at(url):
        page = context.new_page()
        page.goto(url)
        page.wait_for_function("() => 'depthlab' in globalThis")
        return page

    return open_at


@pytest.fixture
def page(open_lab, site_url):
    """The lab without its user interface."""
    return open_lab(site_url + "#headless")


@pytest.fixture
def run_in_page(page):
    """Train spec fields in the page, and give the record as a dict."""
    return lambda **fields: page.evaluate("spec => depthlab.run(spec)", fields)


@pytest.fixture(scope="session")
def oracle_cases():
    """The reference's full set of cases by name, each as JSON text."""
    from reference.cases import full_cases

    return {case.name: msgspec.json.encode(case).decode() for case in full_cases()}
