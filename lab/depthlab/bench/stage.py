"""The benchmark's own site, with the peers in it, and contenders in its pages."""

import contextlib
import shutil
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
from playwright.async_api import Browser, Page

from depthlab.bench.suites import Entrant
from depthlab.bench.workload import Workload
from depthlab.browser import call, chromium
from depthlab.paths import WEB
from depthlab.site.builder import write_generated
from depthlab.site.node import NODE_MODULES, bundle
from depthlab.site.server import SiteHandler, serving


class _WithoutThreads(SiteHandler):
    isolated = False


@dataclass
class BrowserContender:
    page: Page
    device: str
    bytes: int | None

    async def train(self, first: int, count: int) -> tuple[float, float]:
        result = await call(self.page, "(steps) => contender.train(...steps)", [first, count])
        return result["ms"], result["loss"]

    async def evaluate(self, examples: int, repeats: int) -> float:
        return float(await call(self.page, "(a) => contender.evaluate(...a)", [examples, repeats]))


@dataclass
class Stage:
    browser: Browser
    folder: Path
    urls: dict[bool, str]  # by whether the page can have threads

    @contextlib.asynccontextmanager
    async def contender(
        self, entrant: Entrant, workload: Workload
    ) -> AsyncIterator[BrowserContender]:
        (self.folder / "features").write_bytes(workload.features.tobytes())
        (self.folder / "labels").write_bytes(workload.labels.tobytes())
        inputs, dtype = workload.features.shape[1], workload.features.dtype.name
        entry = {
            "library": entrant.library,
            "device": entrant.device,
            "plainSimd": entrant.plain_simd,
            "spec": workload.spec,
            "data": {"inputs": inputs, "classes": workload.classes, "dtype": dtype},
        }
        async with await self.browser.new_page() as page:
            await page.goto(self.urls[entrant.threads])
            text = msgspec.json.encode(entry).decode()
            opened = await call(page, "(entry) => contender.open(JSON.parse(entry))", text)
            yield BrowserContender(page, opened["device"], opened.get("bytes"))


@contextlib.asynccontextmanager
async def open_stage() -> AsyncIterator[Stage]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_generated()
        entries = {
            "page": WEB / "bench" / "page.ts",
            "contender": WEB / "bench" / "contender.entry.ts",
            "helper.worker": WEB / "engines" / "cpu" / "helper.worker.ts",
        }
        bundle(entries, folder)
        for binary in (NODE_MODULES / "@tensorflow" / "tfjs-backend-wasm" / "dist").glob("*.wasm"):
            shutil.copy(binary, folder)
        (folder / "index.html").write_text('<script type="module" src="page.js"></script>')
        with serving(folder) as isolated, serving(folder, handler=_WithoutThreads) as plain:
            async with chromium() as browser:
                yield Stage(browser, folder, {True: isolated, False: plain})
