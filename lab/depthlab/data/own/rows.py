"""A table's rows as numbers: NumPy's parser for a block of clean rows, else cell by cell."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthlab.data.manifest import MAX_CLASSES, POOLS
from depthlab.data.own.cells import decimal_marks, is_missing, readings
from depthlab.data.own.columns import Column
from depthlab.data.own.files import File, pool_in_name
from depthlab.data.own.layout import Layout, Row, read_rows
from depthlab.data.own.options import ChoiceError, Options, quoted
from depthlab.data.own.source import class_name

BLOCK_CELLS = 200_000
FEW_ROWS = 100


class RowReader:
    """Turns a file's rows into blocks of numbers, with labels and splits as codes."""

    def __init__(
        self,
        file: File,
        layout: Layout,
        columns: Sequence[Column],
        places: Sequence[int | None],
        codes: dict[str, int],
        options: Options,
    ) -> None:
        self.file, self.layout, self.codes, self.options = file, layout, codes, options
        self.columns = {p: c for p, c in zip(places, columns, strict=True) if p is not None}
        self.features = self.places("feature")
        cells = (row[place] for row in layout.sample for place in self.features)
        self.marks = options.decimal or decimal_marks(cells, layout.delimiter)
        self.skipped: list[int] = []
        by_role = {"label": self._label, "split": self._split, "blank": self._blank}
        self.converters: dict[int, Callable[[str], float]] = {
            place: by_role.get(self.columns[place].role, _zero) if place in self.columns else _zero
            for place in set(range(layout.width)) - set(self.features)
        }

    def places(self, role: str) -> list[int]:
        return [place for place, column in self.columns.items() if column.role == role]

    def blocks(self) -> Iterator[NDArray[Any]]:
        rows = read_rows(self.file, self.options.encoding)
        data = (row for row in rows if self.layout.first_row <= row[0] <= self.layout.last_row)
        while block := list(islice(data, max(1, BLOCK_CELLS // self.layout.width))):
            yield self._parse(block)

    def _parse(self, block: Sequence[Row]) -> NDArray[Any]:
        if (numbers := self._parse_clean([text for _, text in block])) is not None:
            return numbers
        if len(block) <= FEW_ROWS:
            return self._parse_cells(block)
        # One odd row should not send thousands the slow way.
        parts = range(0, len(block), FEW_ROWS)
        return np.concatenate([self._parse(block[start : start + FEW_ROWS]) for start in parts])

    def _parse_clean(self, texts: list[str]) -> NDArray[Any] | None:
        converters, points = self.converters, self.marks == "."
        if self.marks == "," and self.layout.delimiter != "," and not any("." in t for t in texts):
            texts, points = [text.replace(",", ".") for text in texts], True
            converters = {place: _with_commas(convert) for place, convert in converters.items()}
        load = partial(np.loadtxt, delimiter=self.layout.delimiter, comments=None, quotechar='"')
        # Whole numbers parse three times as fast. The first fraction ends that attempt.
        for dtype in (np.int32, np.float64) if points else (np.int32,):
            with (
                contextlib.suppress(ValueError, IndexError, DeprecationWarning),
                warnings.catch_warnings(action="error"),  # older NumPy would cut 1.5 down to 1
            ):
                block = load(texts, dtype, converters=converters, ndmin=2)
                clean = block.shape == (len(texts), self.layout.width) and np.isfinite(block).all()
                return block if clean else None
        return None

    def _parse_cells(self, block: Sequence[Row]) -> NDArray[np.float64]:
        parsed, faults = [], []
        width = self.layout.width
        for number, text in block:
            cells = self.layout.cells(text)
            if cells == self.layout.header:  # as in files that were joined
                continue
            row, found = [], []
            if any(cells[width:]) or 2 * len(cells) < width:
                found.append(f"row {number} has {len(cells)} columns, not {width}")
            for place, cell in enumerate((cells + [""] * width)[:width] if not found else []):
                try:
                    row.append(self.converters.get(place, self._number)(cell))
                except ValueError as error:
                    where = f"row {number}, column {quoted(self.columns[place].name)}"
                    if isinstance(error, ChoiceError):
                        raise ChoiceError(error.option, f"{self.file}, {where}: {error}") from None
                    found.append(f"{where}: {error}")
            if found:
                faults += found
                self.skipped.append(number)
            else:
                parsed.append(row)
        if faults and not self.options.skip_bad:
            more = ["and more"] if faults[5:] else []
            raise ChoiceError("skip_bad", f"{self.file}, " + "; ".join(faults[:5] + more))
        return np.array(parsed, np.float64).reshape(-1, width)

    def _number(self, cell: str) -> float:
        numbers = readings(cell, self.marks)
        if len(numbers) == 1:
            return numbers.pop()
        if numbers:
            either = " or ".join(f"{number:g}" for number in sorted(numbers))
            raise ChoiceError("decimal", f"{quoted(cell)} could be {either}. Name the decimal mark")
        if is_missing(cell):
            raise ValueError("the value is missing")
        if readings(cell):
            raise ValueError(f"{quoted(cell)} does not use the table's decimal mark {self.marks!r}")
        raise ValueError(f"{quoted(cell)} is not a finite number")

    def _label(self, cell: str) -> float:
        if (code := self.codes.get(cell)) is not None:
            return code
        if is_missing(cell) and cell.strip() not in ("-", "."):
            raise ValueError("the label is missing")
        if cell.lstrip().startswith('"') and cell != cell.lstrip():
            raise ValueError("a quote after a space, which only the slow parser reads")
        if (
            len(self.codes) >= MAX_CLASSES
            and len({*map(class_name, [*self.codes, cell])}) > MAX_CLASSES
        ):
            advice = "Choose a column of classes, not of measurements"
            raise ChoiceError("label", f"more than the limit of {MAX_CLASSES:,} classes. {advice}")
        return self.codes.setdefault(cell, len(self.codes))

    @staticmethod
    def _split(cell: str) -> float:
        if (pool := pool_in_name(cell)) is None:
            raise ValueError(f"{quoted(cell)} is not train, validation or test")
        return POOLS.index(pool)

    @staticmethod
    def _blank(cell: str) -> float:
        if cell.strip():
            raise ValueError(f"{quoted(cell)} stands in a column that is otherwise empty")
        return 0


def _zero(_: str) -> float:
    return 0


def _with_commas(convert: Callable[[str], float]) -> Callable[[str], float]:
    return lambda cell: convert(cell.replace(".", ","))
