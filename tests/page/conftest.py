"""Opening the page's user interface. See `depthlab.visitor` for what to do in it."""

import contextlib

import pytest
from playwright.sync_api import expect

from depthlab.paths import CHECKOUT
from depthlab.visitor import Visitor, link

PATIENCE_MS = 120_000  # for a loaded machine
SMALL = {
    "hidden": [32, 24, 16, 16, 16],
    "train_size": 500,
    "validation_size": 100,
    "test_size": 200,
    "epochs": 2,
    "seeds": 2,
    "backend": "cpu",
}
expect.set_options(timeout=PATIENCE_MS)


def visits_in(context, site_url):
    context.set_default_timeout(PATIENCE_MS)

    def visit(url=site_url, **settings):
        """A new tab on a small comparison; `settings` change it, as they would in a link."""
        return Visitor(context, url if "#" in url else url + link(**SMALL | settings))

    return visit


@contextlib.contextmanager
def fresh_visits(browser, site_url, **options):
    errors = []
    with browser.new_context(**options) as context:
        context.on("weberror", lambda error: errors.append(error.error))
        yield visits_in(context, site_url)
    assert not errors


@pytest.fixture
def visit(browser, site_url):
    """With empty storage, and no service worker: that would copy the whole site after a run."""
    with fresh_visits(browser, site_url, service_workers="block") as visit:
        yield visit


@pytest.fixture(scope="module")
def shared_visit(browser, site_url):
    """Likewise, for a page that a module's tests share."""
    with fresh_visits(browser, site_url, service_workers="block") as visit:
        yield visit


@pytest.fixture
def visit_with_service_worker(context, site_url):
    return visits_in(context, site_url)


@pytest.fixture(scope="session")
def axe_findings():
    """What axe-core finds serious or critical in a page."""
    source = (CHECKOUT / "node_modules" / "axe-core" / "axe.min.js").read_text("utf-8")

    def findings(page):
        page.evaluate(f"() => {{ if (!globalThis.axe) {{ {source} }} }}")
        results = page.evaluate("axe.run({ resultTypes: ['violations'], preload: false })")
        return [
            f"{violation['id']}: {node['html']}: {node['failureSummary']}"
            for violation in results["violations"]
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ]

    return findings
