import contextlib
import json
from functools import cache
from pathlib import Path

import msgspec
import pytest

from core.hosts import Host
from depthlab.kernels.wgsl.plan import plan, tiled_kernels
from depthlab.kernels.wgsl.tiles import Tile, Tiling
from depthlab.site.node import bundle
from depthlab.site.server import built_site, serving

HERE = Path(__file__).parent
# By name: the backend, and the spy's settings. A real GPU gets other WGSL than a software adapter.
ENGINES = {
    "cpu": ("cpu", {}),
    "webgpu": ("webgpu", {"real_tiling": True}),
    "webgpu-gpu-tiling": ("webgpu", {"real_tiling": True, "realGpu": ["webgpu"]}),
    "webgl": ("webgl", {}),
}


@cache
def simple_wgsl():
    """The plan with the simplest tiling. A software adapter takes long to compile the real ones."""
    kernels = tiled_kernels(Tiling(Tile(4, 4), Tile(4, 4)))
    return msgspec.json.encode(msgspec.structs.replace(plan("gpu"), kernels=kernels))


def spying(folder, patch="", sent=None, real_tiling=False, **settings):
    """Serve a folder whose workers start with spy.js and then `patch`. `sent` gets each script."""
    spy = (HERE / "spy.js").read_text()
    prelude = f"globalThis.spySettings = {json.dumps(settings)};\n{spy}\n{{{patch}}}\n".encode()

    class Spying(Host):
        def answer(self):
            if sent is not None and self.path.endswith(".js"):
                sent.append(self.stored())
            if "/wgsl-" in self.path and not real_tiling:
                return self.send(b"export default " + simple_wgsl(), Content_Type="text/javascript")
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

    def __init__(self, page, name, backend):
        self.name, self.backend = name, backend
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
            opened[name] = Rig(page, name, backend)
        return opened[name]

    with contextlib.ExitStack() as stack:
        yield rig_for


@pytest.fixture(params=ENGINES)
def rig(request, rigs):
    return rigs(request.param)
