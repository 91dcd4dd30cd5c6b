"""Opening the page's user interface. See `depthlab.visitor` for what to do in it."""

import contextlib

import pytest
from playwright.sync_api import expect

from depthlab.paths import CHECKOUT
from depthlab.visitor import Visitor, link
from page.steps import SMALL

PATIENCE_MS = 120_000  # for a loaded machine
expect.set_options(timeout=PATIENCE_MS)


def visits_in(context, site_url):
    context.set_default_timeout(PATIENCE_MS)

    def visit(url=site_url, python=True, **settings):
        """A new tab on a small comparison; `settings` change it, as they would in a link.

        Python takes seconds to start, so a test that reads no findings may keep it from loading.
        """
        visitor = Visitor(context, url if "#" in url else url + link(**SMALL | settings))
        if not python:
            visitor.page.route("**/python.worker.js", lambda route: route.abort())
        return visitor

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
