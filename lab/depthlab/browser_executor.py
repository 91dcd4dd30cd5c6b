"""Running a study's jobs on the page's engines, in headless Chromium."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import msgspec
from playwright.async_api import Page

from depthlab.browser import call, headless_lab
from depthlab.data.dataset import builtin_datasets, open_dataset
from depthlab.data.manifest import MANIFEST_NAME, POOLS
from depthlab.executor import Job
from depthlab.record import Record, parse_record
from depthlab.spec import Spec

OPEN_PLAN = """async ([specs, backend]) => {
  globalThis.plan = await depthlab.openPlan(JSON.parse(specs), backend);
  globalThis.running = new Map();
  return plan.slots;
}"""
RUN = """async (job) => {
  const { name, arm, spec } = JSON.parse(job);
  running.set(name, new AbortController());
  return JSON.stringify((await plan.run(spec, { arm, signal: running.get(name).signal })).record);
}"""
ADD_DATASET = """async ([input, name]) => {
  await depthlab.addDataset(name, Object.fromEntries([...input.files].map((f) => [f.name, f])));
}"""


class BrowserExecutor:
    def __init__(self, page: Page, slots: int) -> None:
        self._page = page
        self.slots = slots

    async def run(self, job: Job) -> Record:
        try:
            return parse_record(await call(self._page, RUN, _json(job)))
        except asyncio.CancelledError:
            await call(self._page, "(name) => running.get(name)?.abort()", job.name)
            raise

    async def estimate_seconds(self, spec: Spec) -> float:
        script = "(spec) => plan.estimateSeconds(JSON.parse(spec))"
        return float(await call(self._page, script, _json(spec)))


@contextlib.asynccontextmanager
async def browser_executor(backend: str, specs: Sequence[Spec]) -> AsyncIterator[BrowserExecutor]:
    """One engine, chosen once, for all of a study's `specs`."""
    async with SharedBrowser(backend) as browser, browser.executor(specs) as executor:
        yield executor


class SharedBrowser(contextlib.AsyncExitStack):
    """One Chromium, started when first needed, for plans that take turns."""

    def __init__(self, backend: str) -> None:
        super().__init__()
        self._backend = backend
        self._page: Page | None = None
        self._datasets = set(builtin_datasets())
        self._folder = self.enter_context(tempfile.TemporaryDirectory())
        self._turn = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def executor(self, specs: Sequence[Spec]) -> AsyncIterator[BrowserExecutor]:
        async with self._turn:
            page = self._page = self._page or await self.enter_async_context(headless_lab())
            for name in {spec.dataset for spec in specs} - self._datasets:
                await _add_dataset(page, name, Path(tempfile.mkdtemp(dir=self._folder)))
                self._datasets.add(name)
            slots = await call(page, OPEN_PLAN, [_json(specs), self._backend])
            # Runs pair only on one engine, and `auto` might choose another next time.
            self._backend = await call(page, "() => plan.choice.backend")
            yield BrowserExecutor(page, slots)


async def _add_dataset(page: Page, name: str, folder: Path) -> None:
    """Through a file input, so that the browser reads the shards from disk as it needs them."""
    dataset = open_dataset(name)
    shards = [shard.file for pool in POOLS for shard in dataset.manifest.pool(pool).shards]
    for file in (MANIFEST_NAME, *shards):
        (folder / file).write_bytes(dataset.read_file(file))
    handle = await page.evaluate_handle(
        "Object.assign(document.createElement('input'), { type: 'file', multiple: true })"
    )
    chooser = handle.as_element()
    assert chooser
    await chooser.evaluate("(input) => document.body.append(input)")
    await chooser.set_input_files(list(folder.iterdir()))
    await call(page, ADD_DATASET, [chooser, name])


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
