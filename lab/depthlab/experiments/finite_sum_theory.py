"""The exact expected loss of SGD on the two finite sums, in plain Python.

With s = +1 for half of the n functions and -1 for the rest, and lambda = G = 1:

    A: f = x1^2 / 2 + L x2^2 / 2           + s x2 / 2
    B: f = x1^2 / 2 + [s = +1] L x2^2 / 2  + s x2 / 2

Sums of powers are built by doubling. That takes logarithmic time and, unlike the closed forms,
divides by nothing that can vanish.
"""

import math
from typing import Literal, NamedTuple

from depthlab.spec import Sampler

Construction = Literal["A", "B"]
CONSTRUCTIONS: tuple[Construction, ...] = ("A", "B")
SAMPLERS: tuple[Sampler, ...] = ("replacement", "shuffle-once", "reshuffle")


class Descent(NamedTuple):
    """One run of SGD, which starts from x = (-1/2, -1/(2L))."""

    construction: Construction
    n: int
    condition: float  # L
    epochs: int
    step: float

    @property
    def is_stable(self) -> bool:
        return self.step * self.condition < 2

    @property
    def start(self) -> float:
        """Of x2."""
        return -0.5 / self.condition

    def loss(self, x2_squared: float) -> float:
        """F at the last iterate. x1 takes the same path whatever the order of the functions."""
        x1 = -0.5 * (1 - self.step) ** (self.n * self.epochs)
        curvature = self.condition if self.construction == "A" else self.condition / 2
        return (x1**2 + curvature * x2_squared) / 2


def tuned_descent(construction: Construction, n: int, condition: float, epochs: int) -> Descent:
    """With the step ln(T) / T, for its own number of steps T."""
    return Descent(construction, n, condition, epochs, math.log(n * epochs) / (n * epochs))


def expected_loss(run: Descent, sampler: Sampler) -> float:
    rho, c, y = 1 - run.step * run.condition, run.step / 2, run.start
    n, k, steps = run.n, run.epochs, run.n * run.epochs
    if sampler == "replacement":
        alpha = rho**2 if run.construction == "A" else (1 + rho**2) / 2
        square = alpha**steps * y**2 + c**2 * power_sum(alpha, 1, steps)
        if run.construction == "B":
            square += c * (1 - rho) * y * power_sum(alpha, (1 + rho) / 2, steps)
        return run.loss(square)
    # One epoch maps x2 to decay * x2 plus a term with this mean and variance.
    if run.construction == "A":
        decay, drift = rho**n, 0.0
        variance = c**2 * n**2 / (n - 1) * power_moments(rho, n)[1]
    else:
        m = n // 2
        mean, spread = power_moments(rho, m + 1)
        decay, drift = rho**m, c * (rho**m - mean)
        variance = c**2 * m * (2 * m + 1) / (m + 2) * spread
    total = power_sum(decay, 1, k)
    noise = total**2 if sampler == "shuffle-once" else power_sum(decay**2, 1, k)
    return run.loss((decay**k * y + total * drift) ** 2 + variance * noise)


def power_sum(a: float, b: float, count: int) -> float:
    """The sum of a^i b^(count-1-i) over i < count, which is (a^count - b^count) / (a - b)."""
    total, done = 0.0, 0
    for bit in f"{count:b}":
        total, done = total * (a**done + b**done), 2 * done
        if bit == "1":
            total, done = total * b + a**done, done + 1
    return total


def power_moments(rho: float, count: int) -> tuple[float, float]:
    """The mean and population variance of rho^0 .. rho^(count-1), merged from centred halves."""
    mean, squares, done = 1.0, 0.0, 1
    for bit in f"{count:b}"[1:]:
        scale = rho**done
        gap = mean * (scale - 1)
        squares = squares * (1 + scale**2) + gap**2 * done / 2
        mean, done = mean + gap / 2, 2 * done
        if bit == "1":
            gap = rho**done - mean
            squares += gap**2 * done / (done + 1)
            mean, done = mean + gap / (done + 1), done + 1
    return mean, squares / count
