"""Running a study's jobs on Ray.

Workers touch no files. The dataset goes to them through Ray's object store, and checkpoints,
weights and records come back as events, which this process writes.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray
from msgspec.structs import replace
from ray.exceptions import RayError, RayTaskError
from rich.progress import Progress

from depthlab.data.dataset import Dataset, open_dataset
from depthlab.data.manifest import MANIFEST_NAME, POOLS, Manifest
from depthlab.errors import LabError
from depthlab.executor import Job
from depthlab.record import Environment, Record
from depthlab.spec import Spec
from depthlab_trainer.device import source_hash
from depthlab_trainer.estimate import estimate_seconds
from depthlab_trainer.events import Event, Notice
from depthlab_trainer.options import Options
from depthlab_trainer.progress import watch
from depthlab_trainer.records import blank_record
from depthlab_trainer.run import run_events
from depthlab_trainer.storage import RunFiles


class Worker:
    """An actor, so that it keeps its GPU, its data and its checked paths from run to run."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.events: Iterator[Event] = iter(())

    def start(self, job: Job, files: dict[str, bytes], saved: bytes | None, source: str) -> None:
        if source != source_hash():
            raise LabError("a Ray node has another version of depthlab-trainer than this machine")
        self.events = run_events(job, Dataset(files.__getitem__), self.options, saved)

    def next_event(self) -> Event:
        event = next(self.events)
        if isinstance(event, Record):
            next(self.events, None)  # lets the run free its memory
            if self.options.device == "cpu":
                own_id = ray.get_runtime_context().get_node_id()
                node = next(node for node in ray.nodes() if node["NodeID"] == own_id)
                event.environment.concurrency = _node_slots(node, self.options)
        return event

    def estimate(self, spec: Spec, manifest: Manifest) -> float:
        return estimate_seconds(spec, manifest, self.options)


def _node_slots(node: dict[str, Any], options: Options) -> int:
    resources = node["Resources"] if node["Alive"] else {}
    if options.device == "cuda":
        return int(resources.get("GPU", 0))
    return int(resources.get("CPU", 0) // (options.threads or 1))


class RayExecutor:
    """Needs a connection to Ray: see `ray_cluster.connected`."""

    def __init__(self, out: Path, options: Options, bars: Progress) -> None:
        if options.device == "auto":
            options = replace(
                options, device="cuda" if ray.cluster_resources().get("GPU") else "cpu"
            )
        self.out, self.bars = out, bars
        self.options = replace(options, threads=options.threads or 1)
        self._idle: list[Any] = []
        self._datasets: dict[tuple[str, bool], Any] = {}
        self.slots = sum(_node_slots(node, self.options) for node in ray.nodes())
        if not self.slots:
            lacking = "a GPU" if options.device == "cuda" else f"{self.options.threads} CPUs"
            raise LabError(f"no node of the Ray cluster has {lacking}")

    async def run(self, job: Job) -> Record:
        files = RunFiles(self.out, job)
        if record := files.finished():
            return record
        with watch(self.bars, job.name) as show:
            try:
                return await self._attempt(job, files, show)
            except RayError:
                show(Notice("its worker was lost; trying once more"))
            try:
                return await self._attempt(job, files, show)
            except RayError as error:
                return self._lost(job, error)

    async def estimate_seconds(self, spec: Spec) -> float:
        try:
            with self._worker() as worker:
                return float(
                    await worker.estimate.remote(spec, open_dataset(spec.dataset).manifest)
                )
        except RayError as error:
            raise LabError(f"a Ray worker was lost while it timed a run: {error}") from None

    def close(self) -> None:
        while self._idle:
            ray.kill(self._idle.pop())

    async def _attempt(self, job: Job, files: RunFiles, show: Callable[[Event], None]) -> Record:
        with self._worker() as worker:
            dataset = self._dataset(job.spec)
            await worker.start.remote(job, dataset, files.saved_state(), source_hash())
            while True:
                event = await worker.next_event.remote()
                show(event)
                await asyncio.to_thread(files.keep, event)  # other runs go on meanwhile
                if isinstance(event, Record):
                    break
        if event.status == "failed":  # a CUDA error spoils the whole process
            ray.kill(self._idle.pop())
        return event

    @contextmanager
    def _worker(self) -> Iterator[Any]:
        """Lend a worker. One that is interrupted or lost is ended, and a new one takes its slot."""
        if self._idle:
            worker = self._idle.pop()
        else:
            cuda = self.options.device == "cuda"
            needs = {"num_gpus": 1, "num_cpus": 0} if cuda else {"num_cpus": self.options.threads}
            worker = ray.remote(Worker).options(**needs).remote(self.options)
        try:
            yield worker
        except BaseException as error:
            ray.kill(worker)
            # The run itself raised this, so a second try would only repeat it.
            raise (error.cause if isinstance(error, RayTaskError) else error) from None
        self._idle.append(worker)

    def _dataset(self, spec: Spec) -> Any:
        key = (spec.dataset, spec.test_size > 0)
        if key not in self._datasets:
            dataset = open_dataset(spec.dataset)
            pools = [dataset.manifest.pool(pool) for pool in POOLS if pool != "test" or key[1]]
            names = [MANIFEST_NAME, *(shard.file for pool in pools for shard in pool.shards)]
            self._datasets[key] = ray.put({name: dataset.read_file(name) for name in names})
        return self._datasets[key]

    def _lost(self, job: Job, error: RayError) -> Record:
        unknown = Environment(device="unknown", software={}, source_hash=source_hash(), variant="")
        manifest = open_dataset(job.spec.dataset).manifest
        record = blank_record(job, manifest, f"torch-{self.options.device}", unknown)
        return replace(record, status="failed", reason=f"its Ray worker was lost twice: {error}")
