"""Run, Stop and reload for a long time, watching the memory of the whole browser."""

import contextlib
import itertools
import time
from collections.abc import Iterator, Sequence

import psutil
from playwright.sync_api import Page

from depthlab.bench.page import new_profile
from depthlab.errors import LabError
from depthlab.visitor import Visitor, link

ALLOWED_GROWTH = 0.1
LEAST_CYCLES = 8
# Left alone, Chromium lets ever more garbage wait, which would look like a leak.
CYCLES_PER_COLLECTION = 10


def collect_garbage(page: Page) -> None:
    """A deterministic memory dump is the one way to collect in every process and worker."""
    session = page.context.new_cdp_session(page)
    categories = {
        "includedCategories": ["disabled-by-default-memory-infra"],
        "excludedCategories": ["*"],
        "memoryDumpConfig": {"triggers": []},
    }
    session.send("Tracing.start", {"traceConfig": categories, "transferMode": "ReportEvents"})
    session.send("Tracing.requestMemoryDump", {"deterministic": True, "levelOfDetail": "light"})
    session.send("Tracing.end")
    page.wait_for_timeout(1000)
    session.detach()


def browser_megabytes() -> float:
    """Of all Chromium's processes: anonymous pages, which no other browser can be sharing."""
    total = 0
    for driver in psutil.Process().children():
        for process in driver.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                memory = process.memory_info()
                total += memory.rss - getattr(memory, "shared", 0)  # only Linux tells them apart
    return total / 1e6


def floors(samples: Sequence[float]) -> list[float]:
    """The least of each quarter. Garbage comes and goes; a leak lifts the floor."""
    edges = [len(samples) * quarter // 4 for quarter in range(5)]
    return [min(samples[start:end]) for start, end in itertools.pairwise(edges)]


def is_flat(samples: Sequence[float]) -> bool:
    """The first quarter is left out, since caches fill in it."""
    _, early, _, late = floors(samples)
    return late <= early * (1 + ALLOWED_GROWTH)


def _cycles(visitor: Visitor, seconds: float, reload: bool) -> Iterator[float]:
    """In each, one plan is stopped, and another runs to its findings. All runs stay stored."""
    deadline = time.monotonic() + seconds
    for cycle in itertools.count():
        if cycle >= LEAST_CYCLES and time.monotonic() > deadline:
            return
        visitor.field("Epochs").fill("500")
        visitor.start()
        visitor.page.locator(".diagram .dropped").first.wait_for()
        if reload:
            visitor.page.reload()
        else:
            visitor.button("Stop").click()
            visitor.wait_for_end()
        visitor.field("Epochs").fill("3")
        visitor.run()
        visitor.findings()
        if failures := visitor.page.locator("main .error, .toast.error").all_inner_texts():
            raise LabError(f"in cycle {cycle + 1}, the page said: {failures[0]}")
        if cycle % CYCLES_PER_COLLECTION == 0:
            collect_garbage(visitor.page)
        yield browser_megabytes()


def soak(minutes: float) -> None:
    """A reload frees a tab's leaks, so the first two thirds have none."""
    stretches = {"Run and Stop in one tab": (2 / 3, False), "Run and reload": (1 / 3, True)}
    grew = []
    print("Least memory of the whole browser (anonymous, resident) in each quarter of a stretch.")
    with new_profile() as (context, url):
        visitor = Visitor(context, url + link(seeds=2))
        for name, (share, reload) in stretches.items():
            samples = list(_cycles(visitor, 60 * minutes * share, reload))
            quarters = ", ".join(f"{floor:.0f}" for floor in floors(samples))
            verdict = "flat" if is_flat(samples) else "GROWING"
            print(f"  {name}, {len(samples)} cycles: {quarters} MB: {verdict}", flush=True)
            grew += [name] * (not is_flat(samples))
    if grew:
        raise LabError(f"memory grew by more than {ALLOWED_GROWTH:.0%}: {'; '.join(grew)}")
