"""Reading a CSV table, or one table for each split."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthlab.data.manifest import POOLS
from depthlab.data.own.columns import Column, find_column
from depthlab.data.own.files import File, pool_of_file
from depthlab.data.own.layout import Layout, find_layout
from depthlab.data.own.limits import check_limit
from depthlab.data.own.options import Options, listed, quoted
from depthlab.data.own.rows import RowReader
from depthlab.data.own.source import Progress, Source, number_classes
from depthlab.errors import LabError

LEFT_OUT = {
    "text": "not numbers",
    "identifier": "identifiers",
    "blank": "empty",
    "ignored": "as you chose",
}


def read_tables(
    layouts: dict[File, Layout], columns: Sequence[Column], options: Options, progress: Progress
) -> Source:
    """The first table sets the columns. The others are its further splits."""
    first = next(iter(layouts))
    names = [column.name for column in columns if column.role == "feature"]
    if not names:
        raise LabError(f"{first} has no column of numbers besides the label")
    total = sum(layout.rows for layout in layouts.values())
    check_limit(str(first), total, "examples")
    check_limit(str(first), total * len(names), "bytes of values in memory")
    codes: dict[str, int] = {}
    values, labels, pools, notes = [], [], [], _column_notes(columns)
    for file, layout in layouts.items():
        places = _match(columns, layouts[first], layout, file)
        reader = RowReader(file, layout, columns, places, codes, options)
        for block in reader.blocks():
            values.append(_narrowest(block[:, reader.places("feature")]))
            labels.append(block[:, reader.places("label")[0]].astype(np.intp))
            pool = np.full(len(block), POOLS.index(pool_of_file(file) or "train"))
            split = [] if file.pool else reader.places("split")
            pools.append((block[:, split[0]] if split else pool).astype(np.int8))
            check_limit(
                str(file), total * len(names) * values[-1].itemsize, "bytes of values in memory"
            )
            progress(sum(map(len, labels)), total)
        if reader.skipped:
            rows = listed(map(str, reader.skipped))
            notes.append(f"Left out of {file} for missing or unreadable values: row {rows}.")
        if layout.passed_over:
            rows = listed(map(str, layout.passed_over))
            notes.append(f"Passed over in {file} as titles, units or totals: row {rows}.")
    numbered, classes = number_classes(list(codes), np.concatenate(labels))
    return Source(np.concatenate(values), numbered, classes, np.concatenate(pools), names, notes)


def find_layouts(files: Sequence[File], options: Options) -> dict[File, Layout]:
    """The tables to read, the training table first."""
    if len(files) > 1:
        named = [file for file in files if pool_of_file(file)]
        files = named if "train" in map(pool_of_file, named) else files
    pools = [pool_of_file(file) or "train" for file in files]
    if len(set(pools)) < len(pools):
        found = listed(map(str, files))
        raise LabError(f"give one table, or tables named train, validation and test, not {found}")
    ordered = sorted(files, key=lambda file: POOLS.index(pool_of_file(file) or "train"))
    return {file: find_layout(file, options) for file in ordered}


def _narrowest(block: NDArray[Any]) -> NDArray[Any]:
    bytes_ = block.clip(0, 255).astype(np.uint8)
    return bytes_ if np.array_equal(bytes_, block) else block.astype(np.float64, copy=False)


def _match(
    columns: Sequence[Column], first: Layout, layout: Layout, file: File
) -> list[int | None]:
    """Where each of the first table's columns lies in this one."""
    if not (first.header and layout.header) or first.header == layout.header:
        if layout.width != first.width:
            raise LabError(f"{file} has {layout.width} columns, not {first.width} as in training")
        return list(range(layout.width))
    own = [Column(" ".join(name.split()), "ignored") for name in layout.header]
    places: list[int | None] = []
    for column in columns:
        needed = column.role in ("feature", "label")
        if needed and column.name.casefold() not in {each.name.casefold() for each in own}:
            raise LabError(f"{file} has no column {quoted(column.name)}; mend it or leave it out")
        places.append(find_column(own, column.name, "label") if needed else None)
    return places


def _column_notes(columns: Sequence[Column]) -> list[str]:
    label = next(column.name for column in columns if column.role == "label")
    notes = [f"The labels come from {quoted(label)}."]
    for role, reason in LEFT_OUT.items():
        if names := [quoted(column.name) for column in columns if column.role == role]:
            notes.append(f"Columns left out ({reason}): {listed(names, 12)}.")
    return notes
