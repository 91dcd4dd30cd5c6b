"""The finite-sum experiment: its settings, exact curves, findings and charts. Needs no NumPy."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from depthlab.analysis.charts import series_table
from depthlab.analysis.figures import Axis, Chart, Series
from depthlab.analysis.model import Analysis, Finding
from depthlab.analysis.tables import table
from depthlab.analysis.wording import ABSENT, number
from depthlab.errors import LabError, field_first
from depthlab.experiments.finite_sum_theory import (
    CONSTRUCTIONS,
    SAMPLERS,
    Construction,
    Descent,
    expected_loss,
    tuned_descent,
)
from depthlab.spec import Sampler

MAX_EPOCHS = 1_000_000
CURVE_POINTS = 60
COLORS: dict[Sampler, int] = {"reshuffle": 0, "shuffle-once": 1, "replacement": 2}

Epochs = Annotated[int, Meta(ge=1, le=MAX_EPOCHS)]


class SumSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The defaults are the paper's."""

    n: Annotated[int, Meta(ge=2, le=10_000, multiple_of=2)] = 500
    condition: Annotated[float, Meta(ge=1, le=100_000)] = 200.0
    min_epochs: Epochs | None = None  # a fifth of the condition number
    max_epochs: Epochs | None = None  # ten times the condition number
    points: Annotated[int, Meta(ge=1, le=200)] = 30  # epoch counts to simulate
    repetitions: Annotated[int, Meta(ge=2, le=10_000)] = 100
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 201

    @property
    def epoch_range(self) -> tuple[int, int]:
        last = self.max_epochs or max(self.min_epochs or 1, round(10 * self.condition))
        return self.min_epochs or min(last, max(1, round(self.condition / 5))), last

    def descent(self, construction: Construction, epochs: int) -> Descent:
        return tuned_descent(construction, self.n, self.condition, epochs)

    def epoch_counts(self, points: int) -> list[int]:
        """Evenly spaced on a log axis, over the stable part of the range."""
        first, last = max(self.epoch_range[0], self.stable_from), self.epoch_range[1]
        shares = (1 - i / max(1, points - 1) for i in range(points if first <= last else 0))
        return sorted({round(first * (last / first) ** share) for share in shares})

    @property
    def stable_from(self) -> int:
        """ln(T) / T falls from T = 4 on, and is the same at T = 2."""
        return _first(1, 10 * MAX_EPOCHS, lambda k: self.descent("A", k).is_stable)


class Simulated(Struct, kw_only=True):
    epochs: int
    mean: float
    error: float  # the standard error of the mean
    exact: float


class Curve(Struct, kw_only=True):
    construction: Construction
    sampler: Sampler
    epochs: list[int]
    exact: list[float]
    # From this count to the end of the range, the loss is at most half that with replacement.
    twice_as_good_from: int | None = None
    simulated: list[Simulated] = []


class FiniteSum(Analysis, kw_only=True):
    settings: SumSettings
    curves: list[Curve]
    progress: float  # of the simulation, from 0 to 1


def sum_settings(**fields: Any) -> SumSettings:
    try:
        settings = msgspec.convert(fields, SumSettings)
    except msgspec.ValidationError as error:
        raise LabError(field_first(error)) from None
    if settings.epoch_range[0] > settings.epoch_range[1]:
        raise LabError("min_epochs: it is greater than max_epochs")
    return settings


def exact(**fields: Any) -> FiniteSum:
    """The exact curves, in a few milliseconds. Takes the fields of `SumSettings`."""
    settings = sum_settings(**fields)
    epochs, curves = settings.epoch_counts(CURVE_POINTS), []
    for construction in CONSTRUCTIONS if epochs else ():
        runs = [settings.descent(construction, k) for k in epochs]
        baseline, *shuffled = (
            Curve(
                construction=construction,
                sampler=s,
                epochs=epochs,
                exact=[expected_loss(run, s) for run in runs],
            )
            for s in SAMPLERS
        )
        for curve in shuffled:
            curve.twice_as_good_from = _twice_as_good_from(settings, curve, baseline)
        curves += [baseline, *shuffled]
    return describe(settings, curves, progress=0.0)


def _first(low: int, high: int, holds: Callable[[int], bool]) -> int:
    return low + bisect_left(range(low, high), True, key=holds)


def _twice_as_good_from(settings: SumSettings, curve: Curve, baseline: Curve) -> int | None:
    def holds(epochs: int) -> bool:
        run = settings.descent(curve.construction, epochs)
        return 2 * expected_loss(run, curve.sampler) <= expected_loss(run, baseline.sampler)

    short = [i for i, loss in enumerate(curve.exact) if 2 * loss > baseline.exact[i]]
    if not short:
        return curve.epochs[0]
    if short[-1] == len(curve.epochs) - 1:
        return None
    return _first(curve.epochs[short[-1]], curve.epochs[short[-1] + 1], holds)


def describe(settings: SumSettings, curves: list[Curve], progress: float) -> FiniteSum:
    shuffled = [curve for curve in curves if curve.sampler != "replacement"]
    rows = [
        {
            "Construction": curve.construction,
            "Sampler": curve.sampler,
            "Twice as good from epoch count": number(curve.twice_as_good_from, 0),
            f"Expected loss at {curve.epochs[-1]:,} epochs": number(curve.exact[-1]),
            "Simulated ± standard error": _last_simulated(curve),
        }
        for curve in curves
    ]
    return FiniteSum(
        title="With or without replacement, on a finite sum",
        description=(
            f"SGD on {settings.n:,} quadratics with condition number {settings.condition:g}. "
            "Each epoch count is a separate run, with its own step ln(T)/T for its T steps."
        ),
        settings=settings,
        curves=curves,
        progress=progress,
        findings=[*_instability(settings), *(_gain(settings, curve) for curve in shuffled)],
        tables=list(table("finite-sum", "Shuffling against sampling with replacement", rows)),
        charts=[_chart(each, settings, curves) for each in CONSTRUCTIONS if curves],
    )


def _last_simulated(curve: Curve) -> str:
    if not curve.simulated or curve.simulated[-1].epochs != curve.epochs[-1]:
        return ABSENT
    return f"{number(curve.simulated[-1].mean)} ± {curve.simulated[-1].error:.2g}"


def _instability(settings: SumSettings) -> Iterator[Finding]:
    if settings.stable_from > settings.epoch_range[0]:
        text = (
            f"Runs of fewer than {settings.stable_from:,} epochs are left out. Their step times "
            "the condition number is 2 or more, which is unstable: each step overshoots the "
            "minimum and lands no nearer. Raise n or the epochs, or lower the condition number."
        )
        yield Finding(arm="", topic="theory", verdict="none", text=text)


def _gain(settings: SumSettings, curve: Curve) -> Finding:
    start, text = curve.twice_as_good_from, f"On {curve.construction}, {curve.sampler} is "
    if start is None:
        text += f"not twice as good as sampling with replacement by {curve.epochs[-1]:,} epochs."
    elif start == curve.epochs[0]:
        text += "twice as good as sampling with replacement over the whole range shown."
    else:
        text += (
            f"twice as good as sampling with replacement from {start:,} epochs on, "
            f"which is {start / settings.condition:.1f} times the condition number."
        )
    return Finding(arm=curve.sampler, topic="theory", verdict="none", text=text)


def _chart(construction: Construction, settings: SumSettings, curves: list[Curve]) -> Chart:
    lines, dots = [], []
    for curve in (curve for curve in curves if curve.construction == construction):
        color, simulated = COLORS[curve.sampler], curve.simulated
        lines.append(Series(name=curve.sampler, color=color, x=[*curve.epochs], y=[*curve.exact]))
        if simulated:
            dots.append(
                Series(
                    name=f"{curve.sampler}, simulated",
                    color=color,
                    x=[each.epochs for each in simulated],
                    y=[each.mean for each in simulated],
                    low=[each.mean - each.error for each in simulated],
                    high=[each.mean + each.error for each in simulated],
                    line="none",
                    points=True,
                    legend=False,
                )
            )
    id, title = f"finite-sum-{construction}", f"Construction {construction}"
    return Chart(
        id=id,
        kind="lines",
        title=title,
        caption=(
            f"Lines are exact expectations. Dots are means of {settings.repetitions:,} simulated "
            "runs, with one standard error either side."
        ),
        x=Axis(label="Epochs of the run", log=True),
        y=Axis(label="Loss at the last iterate", log=True),
        series=lines + dots,
        table=series_table(id, title, "Epochs", lines + dots),
    )
