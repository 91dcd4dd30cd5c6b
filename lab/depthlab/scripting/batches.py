"""An executor for jobs that are not known ahead. Those started together share an engine."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from depthlab.executor import Executor, Job
from depthlab.record import Record
from depthlab.spec import Spec
from depthlab.studies.plan import MAX_RUNS

Opener = Callable[[list[Job]], AbstractAsyncContextManager[Executor]]
Request = tuple[Job, asyncio.Future[Record]]


class Batches:
    slots = MAX_RUNS  # they wait their turn here

    def __init__(self, open_for: Opener) -> None:
        self._open_for = open_for
        self._waiting: list[Request] = []
        self._answers: set[asyncio.Future[Record]] = set()
        self._training: asyncio.Task[None] | None = None

    async def run(self, job: Job) -> Record:
        answer: asyncio.Future[Record] = asyncio.get_running_loop().create_future()
        self._answers.add(answer)
        answer.add_done_callback(self._answers.discard)
        self._waiting.append((job, answer))
        if self._training is None or self._training.done():
            self._training = asyncio.create_task(self._train_all())
        return await answer

    async def estimate_seconds(self, spec: Spec) -> float:
        async with self._open_for([Job("estimate", "", spec)]) as executor:
            return await executor.estimate_seconds(spec)

    async def close(self) -> None:
        """Give up the jobs that are left, and wait until the engine is closed."""
        for answer in list(self._answers):
            answer.cancel()
        if self._training:
            await asyncio.wait([self._training])

    async def _train_all(self) -> None:
        while batch := [(job, answer) for job, answer in self._waiting if not answer.done()]:
            self._waiting = []
            try:
                async with self._open_for([job for job, _ in batch]) as executor:
                    slots = asyncio.Semaphore(executor.slots)
                    await asyncio.gather(*(_answer(*each, executor, slots) for each in batch))
            except Exception as error:
                for _, answer in batch:
                    if not answer.done():
                        answer.set_exception(error)


async def _answer(
    job: Job, answer: asyncio.Future[Record], executor: Executor, slots: asyncio.Semaphore
) -> None:
    async with slots:
        if answer.done():
            return
        training = asyncio.ensure_future(executor.run(job))
        answer.add_done_callback(lambda _: training.cancel())  # its caller may give up
        (outcome,) = await asyncio.gather(training, return_exceptions=True)
    if answer.done():
        return
    if isinstance(outcome, BaseException):
        answer.set_exception(outcome)
    else:
        answer.set_result(outcome)
