"""Means, spreads and Student-t intervals, with the standard library alone."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from statistics import linear_regression

from depthlab.analysis.model import Interval, Spread

LEVEL = 0.95


def mean(values: Sequence[float]) -> float:
    return math.fsum(value / len(values) for value in values) if len(set(values)) > 1 else values[0]


def _mean_and_sd(values: Sequence[float]) -> tuple[float, float | None]:
    centre = float(mean(values))
    if len(values) == 1:
        return centre, None
    return centre, math.hypot(*(value - centre for value in values)) / math.sqrt(len(values) - 1)


def spread(values: Iterable[float | None]) -> Spread | None:
    present = [value for value in values if value is not None]
    return Spread(*_mean_and_sd(present), len(present)) if present else None


def interval(values: Sequence[float]) -> Interval:
    (centre, sd), n = _mean_and_sd(values), len(values)
    if sd is None:
        return Interval(centre, None, None, n)
    half = t_critical(n - 1) * sd / math.sqrt(n)
    return Interval(centre, centre - half, centre + half, n)


@cache
def t_critical(freedom: int) -> float:
    """The t at which P(|T| < t) = LEVEL, by bisection on the angle atan(t / sqrt(freedom))."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _central_mass(middle, freedom) < LEVEL else (low, middle)
    return math.sqrt(freedom) * math.tan(low)


def _central_mass(angle: float, freedom: int) -> float:
    """P(|T| < t), which is a finite series in the angle's cosine for whole degrees of freedom."""
    odd, cosine = freedom % 2, math.cos(angle)
    total, term = 0.0, cosine if odd else 1.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return (angle + total) * 2 / math.pi if odd else total


def log_log_slope(xs: Sequence[float], ys: Sequence[float]) -> tuple[float, float]:
    """The least-squares (slope, intercept) of ln y against ln x."""
    slope, intercept = linear_regression(list(map(math.log, xs)), list(map(math.log, ys)))
    return slope, intercept
