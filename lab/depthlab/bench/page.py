"""What a visitor waits for, timed in the real user interface."""

import contextlib
import json
import os
import platform
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import BrowserContext, sync_playwright

from depthlab.chromium import launch_options
from depthlab.errors import LabError
from depthlab.site.server import built_site, serving
from depthlab.visitor import Visitor, link

Timings = Iterator[tuple[str, float]]  # seconds, by name
Scene = Callable[[BrowserContext, str], Timings]

FIRST_RESULT = "open the page, to the default run's test result"
COMPARISON = "first five-seed comparison: Run, to its findings"
LONGEST_TASK = "its longest main-thread task (0: none of 50 ms)"
STOP = "Stop on small, slowest of five"
SWEEP = "rate-transfer-quick: Run, to its findings"
TARGETS = {FIRST_RESULT: 3, COMPARISON: 10, LONGEST_TASK: 0.1, STOP: 0.2, SWEEP: 30}
PATIENCE_MS = 900_000

WATCH_TASKS = """() => {
  globalThis.longestTask = 0;
  new PerformanceObserver((tasks) => {
    longestTask = Math.max(longestTask, ...tasks.getEntries().map((task) => task.duration));
  }).observe({ type: "longtask" });
}"""
TIME_STOP = """async (button) => {
  const began = performance.now();
  button.click();
  await planEnded;
  return performance.now() - began;
}"""
# Playwright polls ever more slowly, which would add up to half a second.
WAIT_FOR = """(selector) => new Promise(function look(resolve) {
  document.querySelector(selector) ? resolve() : setTimeout(look, 10, resolve);
})"""
FINDINGS = ".findings .notes, .findings .error"


@contextlib.contextmanager
def new_profile() -> Iterator[tuple[BrowserContext, str]]:
    """A browser that has never seen the lab, and the lab's address. Its storage is on disk."""
    with (
        serving(built_site()) as url,
        tempfile.TemporaryDirectory() as folder,
        sync_playwright() as playwright,
        playwright.chromium.launch_persistent_context(folder, **launch_options()) as context,
    ):
        context.set_default_timeout(PATIENCE_MS)
        yield context, url


def _seconds_to_findings(visitor: Visitor, action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    visitor.page.evaluate(WAIT_FOR, FINDINGS)
    seconds = time.perf_counter() - began
    if failures := visitor.page.locator(".findings .error, .toast.error").all_inner_texts():
        raise LabError(failures[0])
    return seconds


def first_result(context: BrowserContext, url: str) -> Timings:
    visitor = Visitor(context, url + link(plan="single", arm="baseline", seeds=1))
    visitor.start()
    visitor.page.evaluate(WAIT_FOR, "tr[data-status='completed']")
    yield FIRST_RESULT, visitor.page.evaluate("performance.now()") / 1000


def comparison(context: BrowserContext, url: str) -> Timings:
    visitor = Visitor(context, url)
    visitor.page.evaluate(WATCH_TASKS)
    yield COMPARISON, _seconds_to_findings(visitor, visitor.run)
    visitor.page.wait_for_timeout(500)
    yield LONGEST_TASK, visitor.page.evaluate("longestTask") / 1000


def stop(context: BrowserContext, url: str) -> Timings:
    visitor, waits = Visitor(context, url + link(epochs=500)), []
    for _ in range(5):
        visitor.start()
        visitor.page.locator(".diagram .dropped").first.wait_for()
        waits.append(visitor.page.locator("#run").evaluate(TIME_STOP))
    yield STOP, max(waits) / 1000


def sweep(context: BrowserContext, url: str) -> Timings:
    visitor = Visitor(context, url + link(plan="study", study="rate-transfer-quick"))
    visitor.page.locator("#outlook").wait_for()
    yield SWEEP, _seconds_to_findings(visitor, visitor.run)


def short_runs(context: BrowserContext, url: str) -> Timings:
    sizes = {"train_size": 1000, "validation_size": 500, "test_size": 500}
    visitor = Visitor(context, url + link(seeds=100, epochs=1, **sizes))
    visitor.page.evaluate(WATCH_TASKS)
    yield "200 one-epoch runs: Run, to their findings", _seconds_to_findings(visitor, visitor.run)
    yield "their longest main-thread task", visitor.page.evaluate("longestTask") / 1000


def multiplied(export: dict[str, Any], count: int) -> dict[str, Any]:
    """The export of one plan, grown to `count` runs by copies that each claim another rate."""
    plans, runs = [], []
    for number in range(count // len(export["runs"])):
        plans.append(export["plans"][0] | {"id": f"copy {number}"})
        for run in export["runs"]:
            spec = run["record"]["spec"] | {"lr": (number + 1) / 1000}
            runs.append(run | {"plan": f"copy {number}", "record": run["record"] | {"spec": spec}})
    return export | {"plans": plans, "runs": runs}


def _stored(context: BrowserContext, url: str, count: int) -> Timings:
    visitor = Visitor(context, url + link(hidden=[64] * 5, train_size=500))
    page = visitor.page
    _seconds_to_findings(visitor, visitor.run)
    export = json.loads(visitor.download(visitor.button("Export JSON")).read_bytes())
    visitor.delete_all_runs()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "runs.json")
        path.write_text(json.dumps(multiplied(export, count), separators=(",", ":")))
        began = time.perf_counter()
        visitor.upload("Import files…", path)
        page.evaluate(WAIT_FOR, "tr[data-status]")
        yield f"{count:,} stored runs: import", time.perf_counter() - began
    page.reload()
    page.evaluate(WAIT_FOR, "tr[data-status]")
    yield f"{count:,} stored runs: open the page", page.evaluate("performance.now()") / 1000
    visitor.findings()
    page.evaluate(WATCH_TASKS)
    seconds = _seconds_to_findings(visitor, lambda: visitor.field("Showing").select_option(index=0))
    yield f"{count:,} stored runs: analyse all", seconds
    began = time.perf_counter()
    visitor.download(visitor.button("Export JSON"))
    yield f"{count:,} stored runs: export", time.perf_counter() - began
    yield f"{count:,} stored runs: longest main-thread task", page.evaluate("longestTask") / 1000


SCENES: dict[str, Scene] = {
    "first-result": first_result,
    "comparison": comparison,
    "stop": stop,
    "sweep": sweep,
    "short-runs": short_runs,
    "stored-100": lambda context, url: _stored(context, url, 100),
    "stored-1000": lambda context, url: _stored(context, url, 1000),
}


def time_page(only: list[str], rounds: int) -> None:
    if unknown := set(only) - set(SCENES):
        raise LabError(f"--only: the page has no {unknown.pop()}; choose from {', '.join(SCENES)}")
    with new_profile() as (context, _):
        version = context.browser.version if context.browser else ""
    print(f"Chromium {version}, {platform.machine()}, {os.cpu_count()} cores, on loopback.")
    print(f"Seconds: the median and range of {rounds} rounds, each in a new browser profile.")
    for scene in only or SCENES:
        timings = defaultdict(list)
        for _ in range(rounds):
            with new_profile() as (context, url):
                for name, seconds in SCENES[scene](context, url):
                    timings[name].append(seconds)
        for name, each in timings.items():
            median = statistics.median(each)
            line = f"  {name:50} {median:8.3f}  ({min(each):.3f} to {max(each):.3f})"
            if target := TARGETS.get(name):
                line += f"  target {target:g}: {'met' if median <= target else 'MISSED'}"
            print(line, flush=True)
