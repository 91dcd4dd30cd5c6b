"""CSV text as spreadsheets save it and as they can safely open it."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from depthlab.errors import LabError
from depthlab.studies.plan import MAX_RUNS

HEADER_SEARCH_LINES = 50
# What a spreadsheet would run as a formula. An apostrophe in front makes it text.
FORMULA = r"'*\s*[=+\-@]"

Row = dict[str, str]


def to_text(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()


def read_rows(text: str, columns: Sequence[str]) -> dict[int, Row]:
    """The rows below the header, by line number."""
    lines = list(io.StringIO(unicodedata.normalize("NFC", text), newline=None))
    try:
        start, delimiter, header = _find_header(lines, columns)
        reader = csv.reader(
            lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True
        )
        rows = {}
        for cells in reader:
            line, cells = start + 1 + reader.line_num, [cell.strip() for cell in cells]
            if not any(cells) or list(map(_column_name, cells)) == header:
                continue
            if any(cells[len(header) :]):
                raise LabError(f"line {line} has more cells than the header has columns")
            cells += [""] * (len(header) - len(cells))
            plain = (re.sub(f"^'(?={FORMULA})", "", cell) for cell in cells)
            rows[line] = dict(zip(header, plain, strict=False))
            if len(rows) > MAX_RUNS:
                raise LabError(f"there are more than the limit of {MAX_RUNS:,} rows")
    except csv.Error as error:
        raise LabError(f"not a CSV file: {error}") from None
    if not rows:
        raise LabError("there are no rows below the header")
    return rows


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _find_header(lines: list[str], columns: Sequence[str]) -> tuple[int, str, list[str]]:
    """The line that names the columns also shows the delimiter. Titles may stand above it."""
    candidates = [
        (index, delimiter, [_column_name(cell) for cell in cells])
        for index, line in enumerate(lines[:HEADER_SEARCH_LINES])
        for delimiter in ",;\t|"
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    ]
    best = max(candidates, key=lambda each: len({*each[2]} & {*columns}), default=(0, ",", []))
    if missing := [column for column in columns if column not in best[2]]:
        raise LabError(f"expected a CSV file with a header; it lacks {', '.join(missing)}")
    if twice := [column for column in columns if best[2].count(column) > 1]:
        raise LabError(f"the header names {twice[0]} twice")
    return best


def to_number(text: str, decimal: str) -> float | None:
    group = "." if decimal == "," else ","
    whole = rf"\d*|[1-9]\d{{0,2}}(?:[{group}\s'’]\d{{3}})+"
    text = unicodedata.normalize("NFKC", text)
    match = re.fullmatch(rf"\+?({whole})(?:[{decimal}](\d*))?([eE][-+]?\d+)?", text)
    if not match or not (match[1] or match[2]):
        return None
    digits = re.sub(r"\D", "", match[1])
    value = float(f"{digits}.{match[2] or 0}{match[3] or ''}")
    return value if math.isfinite(value) else None


def decimal_mark(rows: dict[int, Row], columns: Sequence[str]) -> str:
    """The mark under which more of the numbers can be read."""
    cells = [(line, row[column]) for line, row in rows.items() for column in columns]
    point, comma = (sum(to_number(cell, mark) is not None for _, cell in cells) for mark in ".,")
    for line, cell in cells if point == comma else ():
        if "," in cell:
            raise LabError(f"line {line}: {cell} could hold a decimal or a thousands comma")
    return "," if comma > point else "."
