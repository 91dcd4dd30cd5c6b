"""The rows of a text table, and its layout: the delimiter, the header and where the data begins."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress, takewhile
from statistics import median_low

from depthlab.data.own.cells import is_missing, is_number
from depthlab.data.own.files import File
from depthlab.data.own.limits import LIMITS, check_limit
from depthlab.data.own.options import ChoiceError, Options, quoted
from depthlab.errors import LabError

DELIMITERS = "\t;,|"  # the first wins a tie, so that 1,5;2 has a decimal comma
BLANK = ' \n"\x1a\u00a0' + DELIMITERS
HEAD_ROWS = 30
TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")
SAMPLE_CHARACTERS = 200_000

Row = tuple[int, str]  # its number from 1, as a spreadsheet shows it, and its text


@dataclass(frozen=True)
class Layout:
    delimiter: str | None  # None: runs of spaces
    header: list[str] | None
    width: int
    first_row: int
    last_row: int
    rows: int
    sample: list[list[str]]  # rows of data from all over the file
    passed_over: list[int]  # titles, a row of units, a row of totals

    def cells(self, text: str) -> list[str]:
        return split_cells(text, self.delimiter)


def read_rows(file: File, encoding: str | None) -> Iterator[Row]:
    """The rows that are not blank. A quoted cell may run over several lines."""
    longest, most_lines, total = LIMITS["characters in one row"], LIMITS["lines"], 0
    encoding = encoding or json.detect_encoding(file.head(4))  # UTF-8, or what a BOM says
    try:
        with file.open() as stream, io.TextIOWrapper(stream, encoding) as decoded:
            lines = iter(partial(decoded.readline, longest + 1), "")
            for number, text in enumerate(lines, 1):
                if '"' in text and text.count('"') % 2:
                    text = _whole_row(text, lines, f"{file}, row {number}")
                total += len(text)
                if len(text) > longest or number > most_lines or total > LIMITS["unpacked bytes"]:
                    check_limit(str(file), number, "lines")
                    check_limit(f"{file}, row {number}", len(text), "characters in one row")
                    check_limit(str(file), total, "unpacked bytes")
                if text.lstrip(BLANK) and not text.startswith("```"):  # or a Markdown fence
                    yield number, text
    except UnicodeError:
        advice = "Save it as CSV UTF-8, or name its encoding (Excel on Windows often uses cp1252)"
        raise ChoiceError("encoding", f"{file} is not {encoding} text. {advice}") from None
    except LookupError:
        raise ChoiceError("encoding", f"{quoted(encoding)} is not a text encoding") from None


def split_cells(text: str, delimiter: str | None) -> list[str]:
    if '"' not in text:
        return [cell.strip() for cell in text.split(delimiter)]
    text = text.strip("\n" if delimiter else None)
    try:
        cells = next(csv.reader([text], delimiter=delimiter or " ", skipinitialspace=True))
    except csv.Error:  # a quote left open; the row's reader names it
        return [text]
    return [cell.strip() for cell in cells]


def find_layout(file: File, options: Options) -> Layout:
    head, spread, last, count = _survey(file, options)
    texts = [text for _, text in head + spread]
    if any("\0" in text for text in texts):
        raise LabError(f"{file} is not a table of text")
    delimiter = _delimiter(texts[-HEAD_ROWS:])
    rows = [split_cells(text, delimiter) for text in texts]
    width = _usual_width(rows)
    if count < 2 or width < 2:
        raise LabError(f"{file} is not a table: it needs rows of features with a label column")
    check_limit(str(file), width - 1, "features")
    numeric = [mostly_numbers(column) for column in columns_of(rows[len(head) // 2 :], width)]
    start, header = _find_start(rows[: len(head)], numeric, options.header)
    if header and delimiter is None and header[0] == "#":
        header = header[1:]
    if header and len(header) == width - 1:  # R writes no name over its row names
        header = ["", *header] if rows[-1][-1] else [*header, ""]
    if header and (len(header) < width or any(header[width:])):
        where = f"{file}, row {head[start - 1][0]}"
        raise LabError(f"{where}: the header has {len(header)} columns, but rows have {width}")
    passed_over = [number for number, _ in head[: start - bool(header)]]
    if header and start < len(head) and _is_units(rows[start], numeric):
        passed_over.append(head[start][0])
        start += 1
    data = rows[start : len(rows) - ((head + spread)[-1] == last)]  # without the last row
    if totals := _is_totals(final := split_cells(last[1], delimiter), data):
        passed_over.append(last[0])
    elif start < count:
        data.append(final)
    sample = [row for row in data if len(row) == width]
    if start == len(head) or not sample:
        raise LabError(f"{file} has no rows of data")
    span = head[start][0], last[0] - totals, count - start - totals
    return Layout(delimiter, header and header[:width], width, *span, sample, passed_over)


def columns_of(rows: Sequence[list[str]], width: int) -> list[list[str]]:
    return [[row[index] for row in rows if len(row) == width] for index in range(width)]


def mostly_numbers(column: Sequence[str]) -> bool:
    counts = Counter(cell for cell in column if not is_missing(cell))
    return 2 * sum(count for cell, count in counts.items() if is_number(cell)) >= counts.total()


def _whole_row(first: str, lines: Iterator[str], where: str) -> str:
    """Take further lines while a cell's quote is open. A quote inside a cell opens nothing."""
    parts = [first]
    if not any(f'{mark}"' in f",{first}".replace(' "', '"') for mark in DELIMITERS):
        return first
    for line in chain(lines, [""]):
        if not line or len(parts) > 1000:
            raise LabError(f"{where}: a quotation mark is never closed")
        parts.append(line)
        if line.count('"') % 2:
            break
    return "".join(parts)


def _survey(file: File, options: Options) -> tuple[list[Row], list[Row], Row, int]:
    """The first rows, others from all over the file (it may be sorted), the last, and the count."""
    head: list[Row] = []
    spread: list[Row] = []
    count, stride, characters, row = 0, 1, 0, (0, "")
    for count, row in enumerate(read_rows(file, options.encoding), 1):
        if count <= HEAD_ROWS:
            head.append(row)
        elif count % stride == 0:
            check_limit(str(file), count - HEAD_ROWS, "examples")
            spread.append(row)
            characters += len(row[1])
            if characters > SAMPLE_CHARACTERS and len(spread) > HEAD_ROWS:
                spread, stride = spread[::3], stride * 3
                characters = sum(len(text) for _, text in spread)
    return head, spread, row, count


def _usual_width(rows: Sequence[list[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _delimiter(texts: Sequence[str]) -> str | None:
    """The one that cuts the rows into the largest share of numbers."""
    shares = {}
    for delimiter in DELIMITERS:
        rows = [split_cells(text, delimiter) for text in texts]
        if _usual_width(rows) > 1:
            cells = [cell for row in rows for cell in row[:50] if cell]
            shares[delimiter] = sum(map(is_number, cells)) / max(1, len(cells))
    return max(shares, key=lambda delimiter: shares[delimiter], default=None)


def _find_start(
    rows: Sequence[list[str]], numeric: Sequence[bool], has_header: bool | None
) -> tuple[int, list[str] | None]:
    """Which row is the first of data, and the header above it. Titles above that are passed by."""
    filled = [sum(map(bool, row)) for row in rows]
    for index, row in enumerate(rows if has_header is not False else []):
        if filled[index] >= median_low(filled) and _is_data(row, numeric):
            break
        if filled[index] >= max(2, median_low(filled) - 1) and _is_worded(row, numeric):
            return index + 1, [row[0].removeprefix("# "), *row[1:]]
    titles = takewhile(lambda row: row[0].startswith("#") or not any(row[1:]), rows[:-1])
    start = sum(1 for _ in takewhile(lambda row: not _is_data(row, numeric), titles))
    if has_header or (has_header is None and _is_numbered_header(rows[start], rows[start + 1 :])):
        return start + 1, rows[start]
    return start, None


def _is_worded(row: Sequence[str], numeric: Sequence[bool]) -> bool:
    """Whether words stand over most columns of numbers."""
    cells = [cell for cell in compress(row, numeric) if not is_missing(cell)]
    return 2 * sum(map(is_number, cells)) < len(cells)


def _is_data(row: Sequence[str], numeric: Sequence[bool]) -> bool:
    return 2 * sum(map(is_number, compress(row, numeric))) > sum(numeric)


def _is_units(row: Sequence[str], numeric: Sequence[bool]) -> bool:
    """Whether it holds neither a number nor what could be a label."""
    return not any(
        is_number(cell) if number else not is_missing(cell) and cell[0] not in "(["
        for cell, number in zip(row, numeric, strict=False)
    )


def _is_totals(row: Sequence[str], above: Sequence[list[str]]) -> bool:
    """A class of that name would come again."""
    name = next(filter(None, row), "")
    return name.lower().rstrip(":") in TOTALS and not any(name in other for other in above)


def _is_numbered_header(row: Sequence[str], below: Sequence[list[str]]) -> bool:
    """Columns named by numbers, such as wavelengths, beside a label's name; or 0, 1, 2, ..."""
    names = [cell.lower() for cell in row if cell]
    counting = len(names) > 4 and names[:-1] == [str(index) for index in range(len(names) - 1)]
    counting &= all(other[-1] != row[-1] for other in below)  # a label would come again
    return counting or not {"label", "labels", "class", "target", "species"}.isdisjoint(names)
