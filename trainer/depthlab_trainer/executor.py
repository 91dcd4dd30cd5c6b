"""Running a study's jobs in this process."""

import asyncio
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from rich.progress import Progress

from depthlab.data.dataset import open_dataset
from depthlab.executor import Job
from depthlab.record import Record
from depthlab.spec import Spec
from depthlab.weights import ModelData
from depthlab_trainer.device import choose_device
from depthlab_trainer.estimate import estimate_seconds
from depthlab_trainer.memory import check_fits
from depthlab_trainer.options import Options
from depthlab_trainer.progress import watch
from depthlab_trainer.run import run_events
from depthlab_trainer.storage import RunFiles


def run_job(
    job: Job, options: Options, files: RunFiles | None, bars: Progress, stop: threading.Event
) -> Record:
    saved = files.saved_state() if files else None
    events = run_events(job, open_dataset(job.spec.dataset), options, saved)
    del saved  # three times the size of the weights
    with closing(events), watch(bars, job.name) as show:
        for event in events:
            show(event)
            if files:
                files.keep(event)
            if isinstance(event, Record):
                return event
            if stop.is_set():
                break
    raise asyncio.CancelledError


class LocalExecutor:
    slots = 1

    def __init__(self, out: Path, options: Options, bars: Progress) -> None:
        self.device = choose_device(options)
        self.out, self.options, self.bars = out, options, bars
        # One thread does all of PyTorch's work, which leaves the event loop free for Ctrl-C.
        self._thread = ThreadPoolExecutor(max_workers=1)

    async def run(self, job: Job) -> Record:
        files, stop = RunFiles(self.out, job), threading.Event()
        if record := files.finished():
            return record
        work = self._thread.submit(run_job, job, self.options, files, self.bars, stop)
        try:
            return await asyncio.wrap_future(work)
        except asyncio.CancelledError:
            stop.set()
            with suppress(asyncio.CancelledError):
                await asyncio.wrap_future(work)  # the run must let go of its files and the device
            raise

    async def estimate_seconds(self, spec: Spec) -> float:
        manifest = open_dataset(spec.dataset).manifest
        work = self._thread.submit(estimate_seconds, spec, manifest, self.options)
        return await asyncio.wrap_future(work)

    def check(self, specs: Iterable[Spec]) -> None:
        """Refuse now, not hours into the study, a run that this device cannot hold."""
        manifest_of = cache(lambda name: open_dataset(name).manifest)
        for spec in specs:
            check_fits(spec, ModelData.of(manifest_of(spec.dataset)), self.device)

    def close(self) -> None:
        self._thread.shutdown()
