"""What each column of a table is for: a feature, the label, the split, or nothing."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from depthlab.data.manifest import MAX_CLASSES
from depthlab.data.own.cells import is_missing, parse_number
from depthlab.data.own.files import pool_in_name
from depthlab.data.own.layout import Layout, columns_of, mostly_numbers
from depthlab.data.own.options import ChoiceError, Options, listed, quoted

LABEL_NAMES = ("label", "labels", "class", "target", "species", "category", "outcome", "digit")
SPLIT_NAMES = ("split", "set", "subset", "usage", "partition")
IDENTIFIER = re.compile(r"(?i:|#|id|idx|index|row|no\.?|unnamed: ?0|.*[ _-]id)|.*[a-z]I[dD]")

Role = Literal["feature", "label", "split", "text", "identifier", "ignored", "blank"]


class Column(Struct):
    name: str
    role: Role


def describe_columns(layout: Layout, options: Options) -> list[Column]:
    """Every column with its role, the label not yet chosen."""
    headers = layout.header or [""] * layout.width
    columns = []
    for index, cells in enumerate(columns_of(layout.sample, layout.width)):
        header, role = " ".join(headers[index].split()), _plain_role(cells)
        if not header and not any(cells):
            role = "blank"
        elif header.lower() in SPLIT_NAMES and any(map(pool_in_name, set(cells))):
            role = "split"
        elif layout.header and IDENTIFIER.fullmatch(header) and len(set(cells)) == len(cells):
            role = "identifier"  # it would give away the class in a sorted file
        columns.append(Column(header or f"column {index + 1}", role))
    for name in options.keep:
        columns[find_column(columns, name, "keep")].role = "feature"
    for name in options.ignore:
        columns[find_column(columns, name, "ignore")].role = "ignored"
    return columns


def find_column(columns: Sequence[Column], wanted: str, option: str) -> int:
    """By name, or else by number from 1. #3 is always the third column."""
    names = [column.name for column in columns]
    for spelling in () if re.fullmatch(r"#\d+", wanted) else (str, _loosely):
        found = [index for index, name in enumerate(names) if spelling(name) == spelling(wanted)]
        if len(found) > 1:
            raise ChoiceError(option, f"several columns are named {quoted(wanted)}; use a number")
        if found:
            return found[0]
    places = {"first": 1, "last": len(names)} | {str(n): n for n in range(1, len(names) + 1)}
    if (place := places.get(wanted.removeprefix("#"))) is None:
        known = listed(map(quoted, names), 12)
        raise ChoiceError(option, f"there is no column {quoted(wanted)}. The columns: {known}")
    return place - 1


def choose_label(columns: Sequence[Column], layout: Layout, options: Options) -> int:
    if options.label is not None:
        return find_column(columns, options.label, "label")
    cells = columns_of(layout.sample, layout.width)
    usable = [index for index, column in enumerate(columns) if column.role in ("feature", "text")]
    for name in LABEL_NAMES:
        if named := [index for index in usable if columns[index].name.lower() == name]:
            return find_column(columns, columns[named[0]].name, "label")
    likely = [index for index in usable if _holds_classes(cells[index])]
    ends = [index for index in likely if index in (usable[0], usable[-1])]
    worded = [index for index in likely if columns[index].role == "text"]
    named_y = [index for index in likely if columns[index].name.lower() == "y"]
    if worded and set(worded) <= set(ends):
        ends = worded
    if len(candidates := named_y or sorted({*ends, *worded})) == 1:
        return candidates[0]
    likely = candidates or likely
    hint = f" It could be {listed(quoted(columns[i].name) for i in likely)}." if likely else ""
    raise ChoiceError("label", f"which column holds the labels?{hint}")


def _plain_role(cells: Sequence[str]) -> Role:
    return "feature" if mostly_numbers(cells) else "text"


def _loosely(name: str) -> str:
    return " ".join(name.casefold().split())


def _holds_classes(cells: Sequence[str]) -> bool:
    """Few whole numbers or words, and not one value nearly throughout, as in a corner pixel."""
    counts = Counter(cell for cell in cells if not is_missing(cell))
    if not 2 <= len(counts) <= min(MAX_CLASSES, counts.total() // 2):
        return False
    numbers = [n for cell in counts if (n := parse_number(cell.replace(",", "."), ".")) is not None]
    if not numbers:
        return True
    return all(n.is_integer() for n in numbers) and max(counts.values()) < 0.95 * counts.total()
