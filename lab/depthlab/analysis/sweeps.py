"""Validation loss along a numeric setting of a grid, such as the learning rate."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from depthlab.analysis.arms import Arm, selected_checkpoint
from depthlab.analysis.figures import Axis, Chart, Marker, Series, Table
from depthlab.analysis.model import Finding
from depthlab.analysis.stats import mean
from depthlab.analysis.tables import table
from depthlab.analysis.wording import ABSENT, number
from depthlab.studies.plan import setting_text

OFF_SCALE = 30  # a loss this many times the best would flatten the rest of the chart


@dataclass
class Point:
    arm: Arm
    x: float
    losses: list[float]  # of the seeds that completed
    diverged: int

    @property
    def loss(self) -> float | None:
        """A value at which any seed diverged has no mean, and cannot be the best."""
        return mean(self.losses) if self.losses and not self.diverged else None


@dataclass
class Sweep:
    """One line of a chart: the arms that differ only in the swept setting."""

    family: str
    label: str
    field: str
    points: list[Point]

    @property
    def name(self) -> str:
        return f"{self.family} {self.label}".strip()

    @property
    def best(self) -> Point | None:
        """A tie goes to the lower value."""
        finite = [point for point in self.points if point.loss is not None]
        return min(finite, key=lambda point: (point.loss, point.x), default=None)

    def is_edge(self, point: Point) -> bool:
        return point.x in (self.points[0].x, self.points[-1].x)


def swept_field(arm: Arm) -> str | None:
    numeric = [field for field, value in arm.point.items() if type(value) in (int, float)]
    return "lr" if "lr" in numeric else next(iter(numeric), None)


def find_sweeps(arms: Sequence[Arm]) -> list[Sweep]:
    lines: dict[tuple[str, str, str], list[Point]] = defaultdict(list)
    for arm in arms:
        if field := swept_field(arm):
            label = " ".join(setting_text(*each) for each in arm.point.items() if each[0] != field)
            losses = [selected_checkpoint(record).validation.loss for record in arm.completed]
            diverged = sum(run.summary.status == "diverged" for run in arm.runs)
            lines[arm.family, label, field].append(Point(arm, arm.point[field], losses, diverged))
    return [
        Sweep(*key, sorted(points, key=lambda point: point.x))
        for key, points in lines.items()
        if any(point.arm.runs for point in points)
    ]


def sweep_findings(sweeps: Sequence[Sweep]) -> Iterator[Finding]:
    families: dict[tuple[str, str], list[str]] = defaultdict(list)
    for sweep in sweeps:
        best = sweep.best
        text = number(best.x) if best else "none"
        text += f" at {sweep.label}" * bool(sweep.label)
        if best and sweep.is_edge(best):
            text += " (an end of the range tried)"
        families[sweep.family, sweep.field].append(text)
    for (family, field), parts in families.items():
        text = f"The best {field} for {family}, by validation loss, is {'; '.join(parts)}."
        yield Finding(arm=family, topic="rate", verdict="none", text=text)


def best_table(sweeps: Sequence[Sweep]) -> Iterator[Table]:
    rows = []
    for sweep in sweeps:
        best = sweep.best
        scored = best.arm.scored.values() if best else ()
        tests = [run.outcome("selected").loss for run in scored]
        diverged = [number(point.x) for point in sweep.points if point.diverged]
        if len(diverged) > 3:
            diverged = [f"{len(diverged)} values from {diverged[0]}"]
        rows.append(
            {
                "Arm": sweep.name,
                "Best": f"{sweep.field} {number(best.x)}" if best else "none",
                "Validation loss": number(best.loss if best else None),
                "Test loss": number(mean(tests) if tests else None),
                "Diverged at": ", ".join(diverged) or ABSENT,
            }
        )
    return table("best", "The best value of each sweep, chosen on validation loss", rows)


def sweep_charts(sweeps: Sequence[Sweep]) -> Iterator[Chart]:
    """One chart for each family that has several lines; otherwise one for all families."""
    panels: dict[tuple[str, str], list[Sweep]] = defaultdict(list)
    for sweep in sweeps:
        panels[sweep.family if sweep.label else "", sweep.field].append(sweep)
    colors = {label: i for i, label in enumerate(dict.fromkeys(sweep.label for sweep in sweeps))}
    for index, ((family, field), lines) in enumerate(panels.items()):
        yield _chart(f"sweep-{index}", family, field, lines, colors)


def _chart(id: str, family: str, field: str, sweeps: list[Sweep], colors: dict[str, int]) -> Chart:
    points = [point for sweep in sweeps for point in sweep.points]
    losses = [point.loss for point in points if point.loss is not None]
    ceiling = OFF_SCALE * min(losses, default=0) or float("inf")
    series, markers, rows = [], [], []
    for sweep in sweeps:
        name, best = sweep.label or sweep.family, sweep.best
        color = colors[sweep.label] if sweep.label else sweep.points[0].arm.color
        ys: list[float | None] = []
        for point in sweep.points:
            loss, at = point.loss, f"{name}, {field} {number(point.x)}"
            ys.append(loss if loss is not None and loss <= ceiling else None)
            note = f"{point.diverged} of {len(point.arm.runs)} diverged" if point.diverged else ""
            mark = partial(Marker, color=color, x=point.x)
            if point.diverged:
                markers.append(mark(kind="diverged", label=f"{at}: {note}", y=None))
            elif point is best:
                note = "best"
                markers.append(mark(kind="best", label=f"{at}: best", y=loss))
            elif loss is not None and loss > ceiling:
                markers.append(mark(kind="off-scale", label=f"{at}: {loss:.3g}", y=None))
            rows.append([name, number(point.x), str(len(point.arm.runs)), number(loss), note])
        xs = [point.x for point in sweep.points]
        series.append(Series(name=name, color=color, x=xs, y=ys, points=True))
    label = "learning rate" if field == "lr" else field
    title = f"Validation loss by {label}" + f": {family}" * bool(family)
    columns = ["Line", field, "Seeds", "Validation loss", "Note"]
    return Chart(
        id=id,
        kind="lines",
        title=title,
        caption=(
            "Means over seeds. A ring marks the best value, a cross one at which a seed diverged, "
            "and a triangle a loss above the chart."
        ),
        x=Axis(label=label.capitalize(), log=all(point.x > 0 for point in points)),
        y=Axis(label="Validation loss", log=all(loss > 0 for loss in losses)),
        series=series,
        markers=markers,
        table=Table(id=id, title=title, columns=columns, rows=rows),
    )
