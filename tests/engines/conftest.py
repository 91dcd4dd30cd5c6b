import json
from pathlib import Path

import pytest

from depthlab.site.node import bundle
from depthlab.site.server import serving

HERE = Path(__file__).parent
# By name: the backend, and the spy's settings. A real GPU gets other WGSL than a software adapter.
ENGINES = {
    "cpu": ("cpu", {}),
    "webgpu": ("webgpu", {}),
    "webgpu-gpu-tiling": ("webgpu", {"realGpu": ["webgpu"]}),
    "webgl": ("webgl", {}),
}


def spy_on_workers(context, patch="", **settings):
    """Have every worker start with spy.js and then `patch`."""
    spy = (HERE / "spy.js").read_text()
    prelude = f"globalThis.spySettings = {json.dumps(settings)};\n{spy}\n{{{patch}}}\n"

    def prepend(route):
        response = route.fetch()
        route.fulfill(response=response, body=prelude + response.text())

    context.route("**/run.worker.js", prepend)
    context.route("**/harness.js", prepend)


@pytest.fixture
def spied_page(context, open_lab, site_url):
    """Opens the lab, with its workers spied on and patched."""

    def open_page(patch="", url="#headless", **settings):
        spy_on_workers(context, patch, **settings)
        return open_lab(site_url + url)

    return open_page


@pytest.fixture(scope="session")
def harness_url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("harness")
    bundle({"harness": HERE / "harness.ts"}, folder)
    (folder / "index.html").write_text("<!doctype html>")
    with serving(folder) as url:
        yield url


class Rig:
    """One engine, kept across tests because compiling its kernels takes seconds."""

    def __init__(self, context, backend, site_url, harness_url):
        self.backend = backend
        self.lab, harness = context.new_page(), context.new_page()
        self.lab.goto(site_url + "#headless")
        self.lab.wait_for_function("() => 'depthlab' in globalThis")
        harness.goto(harness_url)
        with harness.expect_worker() as started:
            harness.evaluate(
                """() => new Promise((resolve) => {
                  globalThis.worker = new Worker("harness.js", { type: "module" });
                  worker.onmessage = () => resolve();
                })"""
            )
        self.worker = started.value

    def do(self, body, given=None):
        """Run statements beside harness.ts and spy.js, with `backend` and `given` in scope."""
        script = f"async ([backend, given]) => {{ {body} }}"
        return self.worker.evaluate(script, [self.backend, given])

    def run(self, **fields):
        return self.lab.evaluate("spec => depthlab.run(spec)", {**fields, "backend": self.backend})


@pytest.fixture(scope="module")
def rigs(browser, site_url, harness_url):
    opened = {}

    def rig_for(name):
        if name not in opened:
            backend, settings = ENGINES[name]
            context = browser.new_context()
            spy_on_workers(context, **settings)
            opened[name] = Rig(context, backend, site_url, harness_url)
        return opened[name]

    return rig_for


@pytest.fixture(params=ENGINES)
def rig(request, rigs):
    return rigs(request.param)
