"""The one driver: pilots, tuning, the frozen selection and confirmation, on any executor."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from depthlab.errors import LabError
from depthlab.executor import Executor, Job
from depthlab.record import Record
from depthlab.spec import Spec
from depthlab.studies.budget import MARGIN, Budget, Entry, Ledger
from depthlab.studies.plan import Plan, PlannedRun, Stage, is_run_of
from depthlab.studies.results import SELECTION, Results
from depthlab.studies.selection import at_selected_rate, select_rates
from depthlab.studies.store import MemoryStore, Store

# "reused": finished earlier. "skipped": its arm diverged at every rate in tuning.
RunEvent = Literal["started", "finished", "reused", "skipped"]


class Update(Struct, kw_only=True):
    event: RunEvent
    run: PlannedRun
    done: int
    total: int
    results: Results  # so far


async def drive(
    plan: Plan,
    executor: Executor,
    store: Store | None = None,
    *,
    budget: Budget | None = None,
    on_update: Callable[[Update], None] | None = None,
) -> Results:
    """Train what the store lacks. `Results.unfinished` says why, if any run is still to do."""
    driver = _Driver(plan, executor, store or MemoryStore(), budget or Budget(), on_update)
    await driver.run()
    return driver.results


async def estimate_runs(runs: Iterable[PlannedRun], executor: Executor) -> dict[str, float]:
    """Seconds by run name. Runs that differ only in seed and rate are timed once."""
    known: dict[Spec, float] = {}
    seconds = {}
    for run in runs:
        work = replace(run.spec, seed=0, lr=1.0)
        if work not in known:
            known[work] = await executor.estimate_seconds(run.spec)
        seconds[run.name] = known[work]
    return seconds


class _Driver:
    def __init__(
        self,
        plan: Plan,
        executor: Executor,
        store: Store,
        budget: Budget,
        on_update: Callable[[Update], None] | None,
    ) -> None:
        self.executor, self.store, self.on_update = executor, store, on_update
        self.results = store.begin(plan)
        self.capped = budget.seconds < math.inf
        self.ledger = Ledger(budget, self.results.ledger, self._log)
        self.done = 0

    async def run(self) -> None:
        results = self.results
        if fault := results.selection_fault():
            raise LabError(f"{SELECTION}: {fault}. Restore that, or delete {SELECTION} to retune")
        if not (await self._stage("pilot") and await self._stage("tuning")):
            return
        if results.plan.stage("tuning") and results.selection is None:
            results.selection = select_rates(results.plan, results.records, results.digests)
            self.store.freeze(results.selection)
        await self._stage("confirmation")

    async def _stage(self, stage: Stage) -> bool:
        """Returns whether every run of the stage has finished."""
        results = self.results
        pending, skipped = [], []
        for planned in results.plan.stage(stage):
            run = at_selected_rate(planned, results.selection)
            if run is None:
                skipped.append(planned.arm)
                self._report("skipped", planned)
                continue
            if not results.is_finished(run.name) and (recalled := self.store.recall(run)):
                self._keep(run, *recalled)
            if results.is_finished(run.name):
                self._report("reused", run)
            else:
                pending.append(run)
        await self._train_all(pending)
        failed = [run.name for run in pending if not results.is_finished(run.name)]
        if failed and not results.unfinished:
            record = results.records[failed[0]]
            more = f" (and {len(failed) - 1} more)" if failed[1:] else ""
            results.unfinished = f"{failed[0]}{more} {record.status}: {record.reason}"
        if skipped and not results.unfinished:
            arms = ", ".join(dict.fromkeys(skipped))
            results.unfinished = f"{arms} diverged at every rate in tuning; try lower rates"
        return not results.unfinished

    async def _train_all(self, runs: list[PlannedRun]) -> None:
        estimates = await estimate_runs(runs, self.executor) if self.capped else {}
        pending = deque(runs)
        active: set[asyncio.Task[None]] = set()
        try:
            while pending or active:
                while pending and len(active) < max(1, self.executor.slots):
                    seconds = MARGIN * estimates.get(pending[0].name, 0)
                    if not self.ledger.reserve(pending[0].name, seconds):
                        break  # a run that ends early may yet free enough
                    active.add(asyncio.create_task(self._train(pending.popleft(), seconds)))
                if not active:
                    self.results.unfinished = (
                        f"the budget is spent: {pending[0].name} needs {seconds:.1f} s, "
                        f"and {max(0, self.ledger.left):.1f} s are left"
                    )
                    return
                finished, _ = await asyncio.wait(active, return_when=asyncio.FIRST_COMPLETED)
                for task in finished:
                    task.result()
                    active.remove(task)
        finally:
            for task in active:
                task.cancel()
            await asyncio.gather(*active, return_exceptions=True)

    async def _train(self, run: PlannedRun, reserved: float) -> None:
        self._report("started", run)
        start = time.monotonic()
        try:
            record = await self._within_budget(run, reserved)
            if record is None:
                self.results.unfinished = f"the budget is spent: {run.name} was stopped at the cap"
                return
            if record.arm != run.arm or not is_run_of(run.spec, record.spec):
                raise LabError(f"{run.name}: the executor returned the record of another run")
            self._keep(run, record, self.store.save(run, record))
        finally:
            self.ledger.settle(run.name, time.monotonic() - start)
        self._report("finished", run)

    async def _within_budget(self, run: PlannedRun, seconds: float) -> Record | None:
        job = Job(run.name, run.arm, run.spec)
        if not self.capped:
            return await self.executor.run(job)
        task = asyncio.ensure_future(self.executor.run(job))
        try:
            while not (await asyncio.wait([task], timeout=seconds))[0]:
                if not (seconds := self.ledger.extend(run.name)):
                    return None
            return task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    def _keep(self, run: PlannedRun, record: Record, digest: str) -> None:
        self.results.records[run.name], self.results.digests[run.name] = record, digest
        self.results.faults.pop(run.name, None)

    def _log(self, entry: Entry) -> None:
        self.store.log(entry)
        self.results.ledger.append(entry)

    def _report(self, event: RunEvent, run: PlannedRun) -> None:
        self.done += event != "started"
        if self.on_update:
            total = len(self.results.plan.runs)
            self.on_update(
                Update(event=event, run=run, done=self.done, total=total, results=self.results)
            )
