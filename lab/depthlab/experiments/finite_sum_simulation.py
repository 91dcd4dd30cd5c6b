"""Simulating the finite-sum experiment with NumPy.

A step maps x2 to a x2 + b, so the last iterate is a sum of every step's b times the later steps' a.
That sum is taken from the last step backwards, and ends once the product of the a is too small to
change a float64. The result is that of taking every step, in a time that does not grow with T.
"""

import math
import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from depthlab.experiments.finite_sum import FiniteSum, Simulated, describe, exact
from depthlab.experiments.finite_sum_theory import Descent, expected_loss
from depthlab.spec import Sampler

NEGLIGIBLE = 1e-20
BLOCK_SIZE = 1 << 16  # signs handled at once, which keeps the work in the cache
SECONDS_BETWEEN_RESULTS = 0.1

Signs = NDArray[np.bool_]  # [repetition, step], the latest step first: whether s = +1
Array = NDArray[np.float64]


def simulate(**fields: Any) -> Iterator[FiniteSum]:
    """Yields what is known so far, about ten times a second. To stop, stop iterating."""
    result = exact(**fields)
    yield result
    settings, curves = result.settings, [replace(curve, simulated=[]) for curve in result.curves]
    tasks = [(k, curve) for k in settings.epoch_counts(settings.points) for curve in curves]
    rng, shown = np.random.default_rng(settings.seed), time.monotonic()
    rows = max(1, BLOCK_SIZE // settings.n)
    for done, (epochs, curve) in enumerate(tasks):
        run, losses = settings.descent(curve.construction, epochs), list[float]()
        while count := min(rows, settings.repetitions - len(losses)):
            for x2 in last_iterates(run, draw_signs(run, curve.sampler, count, rng)):
                losses += [] if x2 is None else map(run.loss, (x2**2).tolist())
                if time.monotonic() - shown > SECONDS_BETWEEN_RESULTS:
                    progress = (done + len(losses) / (settings.repetitions + 1)) / len(tasks)
                    yield describe(settings, [replace(curve) for curve in curves], progress)
                    shown = time.monotonic()
        point = Simulated(
            epochs=epochs,
            mean=float(np.mean(losses)),
            error=float(np.std(losses, ddof=1)) / math.sqrt(len(losses)),
            exact=expected_loss(run, curve.sampler),
        )
        curve.simulated = [*curve.simulated, point]  # a new list: earlier results keep theirs
    yield describe(settings, curves, 1.0)


def draw_signs(
    run: Descent, sampler: Sampler, repetitions: int, rng: np.random.Generator
) -> Iterator[Signs]:
    """All the run's steps, in blocks of whole epochs."""
    balanced = np.arange(run.n) < run.n // 2

    def shuffles(epochs: int) -> Signs:
        copies = np.broadcast_to(balanced, (repetitions, epochs, run.n))
        return rng.permuted(copies, axis=2).reshape(repetitions, -1)

    once = shuffles(1) if sampler == "shuffle-once" else None
    per_block = max(1, BLOCK_SIZE // (repetitions * run.n))
    for done in range(0, run.epochs, per_block):
        epochs = min(per_block, run.epochs - done)
        if once is not None:
            yield np.tile(once, epochs)
        elif sampler == "reshuffle":
            yield shuffles(epochs)
        else:
            yield rng.integers(2, size=(repetitions, epochs * run.n), dtype=np.bool_)


def last_iterates(run: Descent, blocks: Iterable[Signs]) -> Iterator[Array | None]:
    """Yields None after each block, and at the end each repetition's last x2."""
    rho, c = 1 - run.step * run.condition, run.step / 2
    total, later = np.zeros(1), np.ones(1)
    for plus in blocks:
        factors = (
            np.where(plus, rho, 1.0)
            if run.construction == "B"
            else np.full((1, plus.shape[1]), rho)
        )
        products = np.cumprod(factors, axis=1)
        terms = np.where(plus, -c, c)
        total = total + later * (terms[:, 0] + (terms[:, 1:] * products[:, :-1]).sum(axis=1))
        later = later * products[:, -1]
        if np.abs(later).max() < NEGLIGIBLE:
            break
        yield None
    yield total + later * run.start
