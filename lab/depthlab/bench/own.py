"""Importing data, inspecting a model and exporting it: on the command line and in the page."""

import contextlib
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from depthlab.bench.page import WAIT_FOR, WATCH_TASKS, new_profile
from depthlab.data.dataset import open_dataset
from depthlab.data.shards import concatenate
from depthlab.errors import LabError
from depthlab.spec import PRESETS
from depthlab.visitor import Visitor, link

MNIST_CSV = "MNIST, 60,000-row CSV"
SMALL_TABLE, LARGE_TABLE = (f"table, {rows:,} rows" for rows in (50_000, 500_000))
LONGEST_TASK = "longest main-thread task (0: none of 50 ms)"
TARGET_SECONDS = {f"{MNIST_CSV}: page": 20, LONGEST_TASK: 0.1}
TARGET_GROWTH = 10
TABLE_FEATURES = 20


@dataclass
class Cost:
    seconds: float = 0
    cpu_seconds: float = 0
    megabytes: float = 0


Costs = Iterator[tuple[str, Cost]]


@contextlib.contextmanager
def measured() -> Iterator[Cost]:
    """Of all child processes: their CPU time, and how far their resident memory rose."""
    cost, done = Cost(), threading.Event()
    cpu_seconds: dict[int, float] = {}

    def sample() -> int:
        resident = 0
        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                cpu_seconds[child.pid] = sum(child.cpu_times()[:2])
                resident += child.memory_info().rss
        return resident

    def watch() -> None:
        while not done.wait(0.1):
            cost.megabytes = max(cost.megabytes, (sample() - resident_before) / 1e6)

    resident_before, cpu_before = sample(), sum(cpu_seconds.values())
    watcher, began = threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - began
        done.set()
        watcher.join()
    sample()
    cost.cpu_seconds = sum(cpu_seconds.values()) - cpu_before


def write_mnist(path: Path) -> None:
    mnist = open_dataset("mnist")
    both = concatenate([mnist.examples("train", 50_000), mnist.examples("validation", 10_000)])
    header = ",".join(["label", *(f"pixel{n}" for n in range(mnist.manifest.inputs))])
    np.savetxt(path, np.c_[both.labels, both.features], "%d", ",", header=header, comments="")


def write_table(path: Path, rows: int) -> None:
    """Decimal features and word labels."""
    labels = np.arange(rows) % 3
    values = np.random.default_rng(0).normal(labels[:, None], size=(rows, TABLE_FEATURES))
    form, names = "%.4f," * TABLE_FEATURES + "%s\n", ("birch", "oak", "pine")
    with path.open("w", encoding="utf-8") as file:
        file.write("".join(f"x{n}," for n in range(TABLE_FEATURES)) + "species\n")
        file.writelines(form % (*row, names[n]) for row, n in zip(values, labels, strict=True))


def _command(*arguments: str | Path) -> Cost:
    with measured() as cost:
        line = [sys.executable, "-m", "depthlab", *arguments]
        subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
    return cost


def _wait_for(visitor: Visitor, selector: str) -> None:
    errors = "#panels .error[role=alert]"
    visitor.page.evaluate(WAIT_FOR, f"{selector}, {errors}")
    if failures := visitor.page.locator(errors).all_inner_texts():
        raise LabError(failures[0])


def importing(name: str, write: Callable[[Path], None], folder: Path) -> Costs:
    """In the page: from opening the panel, with Python yet to start, to the dataset in use."""
    path = folder / "data.csv"
    if not path.exists():
        write(path)
    yield f"{name}: command", _command("data", path, "--out", folder / "data.dlab")
    with new_profile() as (context, url):
        visitor = Visitor(context, url)
        with measured() as cost:
            visitor.tab("Your data")
            visitor.upload("Choose files", path)
            _wait_for(visitor, ".own-summary")
            visitor.button("Keep and use").click()
            _wait_for(visitor, ".own-badge")
    yield f"{name}: page", cost


def exporting(preset: str, widths: list[int], folder: Path) -> Costs:
    """The first download also loads NumPy."""
    sizes = {"train_size": 100, "validation_size": 100, "test_size": 100, "epochs": 1}
    with new_profile() as (context, url):
        visitor = Visitor(context, url + link(plan="single", seeds=1, hidden=widths, **sizes))
        visitor.run()
        visitor.findings()
        visitor.tab("Inspect").get_by_text("Download the model").click()
        for kind, button in (("safetensors", "Weights (.safetensors)"), ("onnx", "ONNX")):
            with measured() as cost:
                file = visitor.download(visitor.button(button))
            (folder / f"model.{kind}").write_bytes(file.read_bytes())
            yield f"{preset} as {kind}: page", cost
    yield f"{preset} as onnx: command", _command("onnx", folder / "model.safetensors")


def inspecting(_: Path) -> Costs:
    with new_profile() as (context, url):
        visitor = Visitor(context, url + link(seeds=1, epochs=2, test_size=10_000))
        visitor.run()
        visitor.findings()
        visitor.page.evaluate(WATCH_TASKS)
        with measured() as cost:
            visitor.tab("Inspect")
            _wait_for(visitor, ".inspect-tiles canvas")
        yield "Inspect on small, 10,000 test images: open", cost
        with measured() as cost:
            visitor.button("Try all 16 masks").click()
            _wait_for(visitor, ".inspect-masks table + table tr:nth-child(8)")
        yield "16 masks of it and of its baseline", cost
        visitor.field("Branch 1").uncheck()
        visitor.page.locator(".inspect-legend", has_text="without").wait_for()
        for choice in ("Newly wrong", "Final"):
            visitor.page.get_by_role("radio", name=choice).check()
        visitor.page.wait_for_timeout(500)
        yield LONGEST_TASK, Cost(visitor.page.evaluate("longestTask") / 1000)


SCENES: dict[str, Callable[[Path], Costs]] = {
    "mnist-csv": partial(importing, MNIST_CSV, write_mnist),
    "table-50000": partial(importing, SMALL_TABLE, partial(write_table, rows=50_000)),
    "table-500000": partial(importing, LARGE_TABLE, partial(write_table, rows=500_000)),
    "export-small": partial(exporting, "small", list(PRESETS["small"])),
    "export-full": partial(exporting, "full", list(PRESETS["full"])),
    "inspect": inspecting,
}


def time_imports(only: list[str], rounds: int) -> None:
    if unknown := set(only) - set(SCENES):
        raise LabError(f"--only: import has no {unknown.pop()}; choose from {', '.join(SCENES)}")
    print(f"{platform.machine()}, {os.cpu_count()} cores. Medians of {rounds} cold rounds.")
    print(f"  {'':46} {'seconds':>8} {'CPU s':>7} {'MB more':>8}")
    medians: dict[str, Cost] = {}
    for scene in only or SCENES:
        costs = defaultdict(list)
        with tempfile.TemporaryDirectory() as folder:
            for _ in range(rounds):
                for name, cost in SCENES[scene](Path(folder)):
                    costs[name].append(astuple(cost))
        for name, each in costs.items():
            cost = medians[name] = Cost(*map(statistics.median, zip(*each, strict=True)))
            line = f"  {name:46} {cost.seconds:8.2f} {cost.cpu_seconds:7.1f} {cost.megabytes:8.0f}"
            if target := TARGET_SECONDS.get(name):
                line += _verdict(cost.seconds, target)
            print(line, flush=True)
    for host in ("command", "page"):
        small, large = (medians.get(f"{name}: {host}") for name in (SMALL_TABLE, LARGE_TABLE))
        if small and large:
            slower, larger = large.seconds / small.seconds, large.megabytes / small.megabytes
            line = f"Ten times the rows, {host}: {slower:.1f}x the time, {larger:.1f}x the memory"
            print(line + _verdict(max(slower, larger), TARGET_GROWTH))


def _verdict(value: float, target: float) -> str:
    return f"  target {target:g}: {'met' if value <= target else 'MISSED'}"
