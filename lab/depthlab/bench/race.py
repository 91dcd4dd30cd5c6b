"""Timing one row's entrants against each other."""

import asyncio
import contextlib
import math
import statistics
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Protocol

from depthlab.bench.stage import Stage
from depthlab.bench.suites import Entrant, Row
from depthlab.bench.workload import workload_of
from depthlab.errors import LabError

SAMPLE_MS = 120
WARM_UP_MS = 400
CHECKED_STEPS = 3  # the third loss depends on the gradients, the update and the momentum
EVALUATED_EXAMPLES = 2000


class Contender(Protocol):
    @property
    def device(self) -> str: ...
    @property
    def bytes(self) -> int | None: ...
    async def train(self, first: int, count: int) -> tuple[float, float]: ...
    async def evaluate(self, examples: int, repeats: int) -> float: ...


@dataclass
class Lane:
    entrant: Entrant
    contender: Contender
    evaluate: bool
    flops: float = 0  # in one step or evaluation
    steps: int = 0
    repeats: int = 1
    samples: list[float] = field(default_factory=list)

    @property
    def ms(self) -> float:
        return statistics.median(self.samples)

    async def train(self, count: int) -> tuple[float, float]:
        self.steps += count
        return await self.contender.train(self.steps - count, count)

    async def sample(self) -> float:
        """Milliseconds for one step, or one evaluation."""
        if self.evaluate:
            total = await self.contender.evaluate(EVALUATED_EXAMPLES, self.repeats)
        else:
            total, loss = await self.train(self.repeats)
            if not math.isfinite(loss):
                raise LabError(f"{self.entrant.label} diverged, so its time would mean nothing")
        return total / self.repeats

    async def warm_up(self) -> None:
        spent = 0.0
        while spent < WARM_UP_MS:
            ms = max(await self.sample(), 0.001)
            spent += ms * self.repeats
            self.repeats = min(4 * self.repeats, math.ceil(SAMPLE_MS / ms))


async def race(stage: Stage, row: Row, rounds: int) -> list[Lane]:
    workload = workload_of(row)
    flops = workload.flops(EVALUATED_EXAMPLES if row.evaluate else None)
    async with contextlib.AsyncExitStack() as stack:
        lanes = []
        for entrant in row.entrants:
            contender: Contender
            if entrant.library != "torch":
                contender = await stack.enter_async_context(stage.contender(entrant, workload))
            elif find_spec("torch"):
                from depthlab.bench.native import NativeContender

                contender = NativeContender(workload, entrant.threads)
            else:
                continue
            lanes.append(Lane(entrant, contender, row.evaluate, flops))
        losses = [(await lane.train(CHECKED_STEPS))[1] for lane in lanes]
        # Peers leave out unit dropout, which only spares them work.
        for lane, loss in zip(lanes, losses, strict=True):
            if not workload.spec.unit_dropout and not math.isclose(loss, losses[0], rel_tol=1e-4):
                raise LabError(
                    f"{lane.entrant.label} does other work: loss {loss}, not {losses[0]}"
                )
        for lane in lanes:
            if row.steps_before and lane.entrant.library == "depthlab":
                await lane.train(row.steps_before)
            await lane.warm_up()
        for _ in range(rounds):
            for lane in lanes:
                await asyncio.sleep(0.02)  # until the last one's threads have stopped spinning
                lane.samples.append(await lane.sample())
        return lanes
