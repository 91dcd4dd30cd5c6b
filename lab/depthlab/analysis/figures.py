"""Tables and charts as data. The HTML report and the page each know how to draw them."""

from typing import Literal

from msgspec import Struct


class Table(Struct, kw_only=True):
    id: str
    title: str
    columns: list[str]
    rows: list[list[str]]  # plain text; the first cell names the row


class Axis(Struct, kw_only=True):
    label: str
    log: bool = False
    integer: bool = False  # ticks only at whole numbers
    reference: float | None = None  # draw a line here, and keep it in view
    include: list[float] = []  # further values to keep in view
    categories: list[str] = []  # names of the values 0, 1, ..., from the top down


class Series(Struct, kw_only=True):
    name: str
    color: int | None  # an index into the palette, which wraps around; None is grey
    x: list[float]
    y: list[float | None]  # None breaks the line
    # The interval at each point, or empty. It runs along x in an "intervals" chart, else along y.
    low: list[float | None] = []
    high: list[float | None] = []
    line: Literal["solid", "dashed", "none"] = "solid"
    points: bool = False  # with points, intervals are whiskers; without, a band
    legend: bool = True


class Marker(Struct, kw_only=True):
    # "best": a ring. "seed": a faint dot. "diverged": a cross. "off-scale": an upward triangle.
    kind: Literal["best", "seed", "diverged", "off-scale"]
    label: str
    color: int | None
    x: float
    y: float | None  # None: along the top edge, one row for each colour


class Chart(Struct, kw_only=True):
    id: str
    kind: Literal["lines", "intervals"]
    title: str
    caption: str
    x: Axis
    y: Axis
    series: list[Series]
    markers: list[Marker] = []
    table: Table  # the same numbers, for those who do not see the chart
