import contextlib
import json
from pathlib import Path

import pytest

from core.hosts import Host
from depthlab.site.node import bundle
from depthlab.site.server import built_site, serving

HERE = Path(__file__).parent
# By name: the backend, and the spy's settings. A real GPU gets other WGSL than a software adapter.
ENGINES = {
    "cpu": ("cpu", {}),
    "webgpu": ("webgpu", {}),
    "webgpu-gpu-tiling": ("webgpu", {"realGpu": ["webgpu"]}),
    "webgl": ("webgl", {}),
}


def spying(folder, patch="", sent=None, **settings):
    """Serve a folder whose workers start with spy.js and then `patch`. `sent` gets each script."""
    spy = (HERE / "spy.js").read_text()
    prelude = f"globalThis.spySettings = {json.dumps(settings)};\n{spy}\n{{{patch}}}\n".encode()

    class Spying(Host):
        def answer(self):
            if sent is not None and self.path.endswith(".js"):
                sent.append(self.stored())
            if not self.path.endswith(("/run.worker.js", "/harness.js")):
                return False
            return self.send(prelude + self.stored(), Content_Type="text/javascript")

    return serving(folder, handler=Spying)


@pytest.fixture
def spied_page(open_lab):
    """Opens the lab, with its workers spied on and patched."""
    with contextlib.ExitStack() as servers:

        def open_page(patch="", link="#headless", **settings):
            return open_lab(servers.enter_context(spying(built_site(), patch, **settings)) + link)

        yield open_page


@pytest.fixture(scope="session")
def harness(tmp_path_factory):
    folder = tmp_path_factory.mktemp("harness")
    bundle({"harness": HERE / "harness.ts"}, folder)
    (folder / "index.html").write_text("<!doctype html>")
    return folder


class Rig:
    """One engine in a worker, kept across tests because compiling its kernels takes seconds."""

    def __init__(self, page, backend):
        self.backend = backend
        with page.expect_worker() as started:
            page.evaluate(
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


@pytest.fixture(scope="module")
def rigs(browser, harness):
    opened = {}

    def rig_for(name):
        if name not in opened:
            backend, settings = ENGINES[name]
            page = stack.enter_context(browser.new_page())
            page.goto(stack.enter_context(spying(harness, **settings)))
            opened[name] = Rig(page, backend)
        return opened[name]

    with contextlib.ExitStack() as stack:
        yield rig_for


@pytest.fixture(params=ENGINES)
def rig(request, rigs):
    return rigs(request.param)
