"""The interval plots and the learning curves."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from depthlab.analysis.arms import ENDPOINTS, Arm
from depthlab.analysis.compare import differences
from depthlab.analysis.figures import Axis, Chart, Marker, Series, Table
from depthlab.analysis.model import Comparison, Interval
from depthlab.analysis.stats import mean
from depthlab.analysis.wording import number

MAX_CURVES = 20
DIFFERENCES = {"accuracy": "Test accuracy, points", "loss": "Test loss"}


def interval_charts(
    arms: Sequence[Arm], comparisons: Mapping[str, Comparison], measure: str
) -> Iterator[Chart]:
    """One for each endpoint, on the same scale."""
    compared = [arm for arm in arms if getattr(comparisons.get(arm.name), f"final_{measure}", None)]
    if not compared:
        return
    charts = [_interval_chart(compared, comparisons, endpoint, measure) for endpoint in ENDPOINTS]
    extent = [marker.x for chart in charts for marker in chart.markers]
    extent += [v for c in charts for s in c.series for v in (*s.low, *s.high) if v is not None]
    for chart in charts:
        chart.x.include = [min(extent), max(extent)]
        yield chart


def _interval_chart(
    arms: Sequence[Arm], comparisons: Mapping[str, Comparison], endpoint: str, measure: str
) -> Chart:
    series, markers, rows = [], [], []
    for row, arm in enumerate(arms):
        comparison = comparisons[arm.name]
        value: Interval = getattr(comparison, f"{endpoint}_{measure}")
        series.append(
            Series(
                name=arm.name,
                color=arm.color,
                x=[value.mean],
                y=[row],
                low=[value.low],
                high=[value.high],
                line="none",
                points=True,
                legend=False,
            )
        )
        ours, theirs = arm.scored, (arm.control or arm).scored
        seeds = [pair.seed for pair in comparison.pairs]
        by_seed = differences([(ours[seed], theirs[seed]) for seed in seeds], endpoint, measure)
        markers += [
            Marker(kind="seed", label=f"{arm.name}, seed {seed}", color=arm.color, x=x, y=row)
            for seed, x in zip(seeds, by_seed, strict=True)
        ]
        ends = [number(v, signed=True) for v in (value.mean, value.low, value.high)]
        rows.append([arm.name, comparison.control, str(value.n), *ends])
    id, title = f"{endpoint}-{measure}", f"Difference in {measure} at the {endpoint} checkpoint"
    columns = ["Arm", "Control", "Pairs", "Mean", "95% low", "95% high"]
    return Chart(
        id=id,
        kind="intervals",
        title=title,
        caption="Faint dots are seeds. A 95% interval that crosses zero shows no difference.",
        x=Axis(label=f"{DIFFERENCES[measure]}: arm minus control", reference=0.0),
        y=Axis(label="", categories=[arm.name for arm in arms]),
        series=series,
        markers=markers,
        table=Table(id=id, title=title, columns=columns, rows=rows),
    )


def curve_charts(arms: Sequence[Arm]) -> Iterator[Chart]:
    trained = [arm for arm in arms if arm.completed]
    if 0 < len(trained) <= MAX_CURVES and any(len(a.completed[0].history) > 1 for a in trained):
        yield _curve_chart(trained, "accuracy", Axis(label="Validation accuracy, %"), 100)
        yield _curve_chart(trained, "loss", Axis(label="Validation loss", log=True), 1)


def rate_charts(main: Sequence[Arm], cohorts: Iterable[Sequence[Arm]]) -> Iterator[Chart]:
    """The main arms' curves, with those of the first cohort that repeats them at other rates."""
    specs = {arm.name: replace(arm.spec, lr=1.0, seed=0) for arm in main if arm.spec}

    def is_repeat(arm: Arm) -> bool:
        return bool(arm.spec and replace(arm.spec, lr=1.0, seed=0) == specs.get(arm.name))

    repeats = next((arms for arms in cohorts if all(map(is_repeat, arms))), None)
    if not repeats:
        return
    labelled: dict[str, Arm] = {}
    for arm in (*main, *repeats):
        if arm.spec and arm.completed:
            name = f"{arm.name}, lr {number(arm.spec.lr)}"
            labelled.setdefault(name, arm)
    for chart in curve_charts([dataclasses.replace(a, name=name) for name, a in labelled.items()]):
        for series, arm in zip(chart.series, labelled.values(), strict=True):
            series.line = "dashed" if arm in repeats else "solid"
        chart.caption += " Dashed lines repeat the arms at another rate."
        chart.id = chart.table.id = chart.id.replace("curve-", "rates-")
        yield chart


def _curve_chart(arms: Sequence[Arm], measure: str, axis: Axis, scale: float) -> Chart:
    series = []
    for arm in arms:
        by_epoch: dict[float, list[float]] = defaultdict(list)
        for record in arm.completed:
            for checkpoint in record.history:
                by_epoch[checkpoint.epoch].append(scale * getattr(checkpoint.validation, measure))
        values = by_epoch.values()
        axis.log &= min(map(min, values)) > 0
        series.append(
            Series(
                name=arm.name,
                color=arm.color,
                x=list(by_epoch),
                y=[mean(each) for each in values],
                low=[min(each) for each in values],
                high=[max(each) for each in values],
                points=len(by_epoch) == 1,
            )
        )
    id, title = f"curve-{measure}", f"Validation {measure} by epoch"
    return Chart(
        id=id,
        kind="lines",
        title=title,
        caption="Lines are means over the completed seeds; bands span the lowest to the highest.",
        x=Axis(label="Epoch", integer=True),
        y=axis,
        series=series,
        table=series_table(id, title, "Epoch", series),
    )


def series_table(id: str, title: str, x_label: str, series: Sequence[Series]) -> Table:
    """One row for each x, and one column for each series."""
    columns = [dict(zip(each.x, each.y, strict=True)) for each in series]
    xs = sorted({x for each in series for x in each.x})
    rows = [[f"{x:g}", *(number(column.get(x)) for column in columns)] for x in xs]
    return Table(id=id, title=title, columns=[x_label, *(each.name for each in series)], rows=rows)
