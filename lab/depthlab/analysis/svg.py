"""The geometry of a chart: scales, ticks and paths. report.html turns it into SVG."""

import math
from collections.abc import Iterable
from itertools import groupby

from depthlab.analysis.figures import Axis, Chart, Series
from depthlab.analysis.wording import number

WIDTH = 520
LINES_HEIGHT = 320
ROW_HEIGHT = 28
BOTTOM_MARGIN = 46
MARKER_ROW_HEIGHT = 11
CHARACTER_WIDTH = 6.6
MAX_LABEL_LENGTH = 30
PADDING = 0.05
MOST_TICKS = 7


class Scale:
    """Maps an axis, zoomed to its values, onto pixels from `start` to `end`."""

    def __init__(
        self, axis: Axis, values: Iterable[float | None], start: float, end: float
    ) -> None:
        self.axis, self.start, self.end = axis, start, end
        everything = (*values, *axis.include, axis.reference)
        shown = [self._place(v) for v in everything if v is not None and (v > 0 or not axis.log)]
        low, high = min(shown, default=0), max(shown, default=1)
        flat = math.isclose(low, high, abs_tol=1e-12)
        padding = max(0.5, abs(low) * PADDING) if flat else (high - low) * PADDING
        self.low, self.high = low - padding, high + padding
        if axis.categories:
            self.low, self.high = len(axis.categories) - 0.5, -0.5

    def __call__(self, value: float) -> float:
        place = self._place(value) if value > 0 or not self.axis.log else self.low
        share = (place - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self) -> list[tuple[float, str]]:
        if self.axis.categories:
            return [(self(i), shorten(name)) for i, name in enumerate(self.axis.categories)]
        values = self._log_ticks() if self.axis.log else self._even_ticks(self.low, self.high)
        return [
            (self(value), f"{value:g}".replace("e-0", "e-").replace("-", "−")) for value in values
        ]

    def _place(self, value: float) -> float:
        return math.log10(value) if self.axis.log else value

    def _even_ticks(self, low: float, high: float) -> list[float]:
        least = (high - low) / MOST_TICKS
        power = 10.0 ** math.floor(math.log10(least))
        step = next(m * power for m in (1, 2, 5, 10) if m * power >= least)
        step = max(1, step) if self.axis.integer else step
        return [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]

    def _log_ticks(self) -> list[float]:
        low, high = max(self.low, -300), min(self.high, 300)
        if high - low < 0.9:
            return self._even_ticks(10**low, 10**high)
        multiples = (1, 2, 5) if high - low < 2.6 else (1,)
        powers = range(math.floor(low), math.ceil(high) + 1, math.ceil((high - low) / MOST_TICKS))
        values = (m * 10.0**power for power in powers for m in multiples)
        return [value for value in values if low <= math.log10(value) <= high]


class Frame:
    def __init__(self, chart: Chart) -> None:
        self.sideways = chart.kind == "intervals"
        # Markers without a y lie above the plot, each colour in its own row.
        self.rows = list(dict.fromkeys(m.color for m in chart.markers if m.y is None))
        labels = [len(shorten(name)) for name in chart.y.categories]
        self.left = round(max(labels) * CHARACTER_WIDTH) + 16 if labels else 64
        self.top = 10 + MARKER_ROW_HEIGHT * len(self.rows)
        self.bottom = self.top + (ROW_HEIGHT * max(2, len(labels)) if labels else LINES_HEIGHT - 56)
        self.width, self.right, self.height = WIDTH, WIDTH - 16, self.bottom + BOTTOM_MARGIN
        ends = [value for series in chart.series for value in (*series.low, *series.high)]
        xs = [x for series in chart.series for x in series.x] + [m.x for m in chart.markers]
        ys = [y for series in chart.series for y in series.y] + [m.y for m in chart.markers]
        self.x = Scale(chart.x, [*xs, *ends] if self.sideways else xs, self.left, self.right)
        self.y = Scale(chart.y, ys if self.sideways else [*ys, *ends], self.bottom, self.top)

    def marker_y(self, y: float | None, color: int | None) -> float:
        return 8 + MARKER_ROW_HEIGHT * self.rows.index(color) if y is None else self.y(y)

    def points(self, series: Series) -> list[tuple[float, float, str]]:
        """Each point's pixels, and its values as text."""
        return [
            (self.x(x), self.y(y), number(x) if self.sideways else f"{number(x)}, {number(y)}")
            for x, y in zip(series.x, series.y, strict=True)
            if y is not None
        ]

    def line(self, series: Series) -> str:
        stretches = groupby(zip(series.x, series.y, strict=True), lambda point: point[1] is None)
        return "".join(self._path(points) for _, points in stretches)

    def band(self, series: Series) -> str:
        upper, lower = (list(zip(series.x, y, strict=True)) for y in (series.high, series.low))
        return self._path([*upper, *reversed(lower)]) + "Z"

    def whiskers(self, series: Series) -> str:
        return "".join(
            self._path([(low, y), (high, y)] if self.sideways else [(x, low), (x, high)])
            for x, y, low, high in zip(series.x, series.y, series.low, series.high, strict=True)
        )

    def _path(self, points: Iterable[tuple[float | None, float | None]]) -> str:
        pixels = [f"{self.x(x)},{self.y(y)}" for x, y in points if x is not None and y is not None]
        return "M" + "L".join(pixels) if pixels else ""


def shorten(label: str) -> str:
    """Cut in the middle, because arms' names tend to differ at their ends."""
    half = MAX_LABEL_LENGTH // 2
    return label if len(label) <= MAX_LABEL_LENGTH else f"{label[: half - 1]}…{label[-half:]}"
