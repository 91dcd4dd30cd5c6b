"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from itertools import islice

MISSING = {"", "?", "-", "—", ".", "na", "n/a", "nan", "null", "#n/a"}
TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
# Not all of NFKC, which would read 10² as 102.
FULL_WIDTH = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFF5F)}
DRESS = FULL_WIDTH | str.maketrans({"−": "-", **dict.fromkeys("$€£¥")})
VOTING_CELLS = 100_000
GROUPING = " \u00a0\u202f\u2009'’"


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:[{other}{GROUPING}][0-9]{{3}})+"
    return re.compile(rf"([+-]?)\s*({whole})(?:\{mark}([0-9]*))?([eE][+-]?[0-9]+)?\s*(%?)")


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}

# Most cells, which need none of that.
PLAIN = {mark: re.compile(rf"-?[0-9]{{1,30}}(\{mark}[0-9]+)?").fullmatch for mark in PATTERNS}


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def parse_number(cell: str, mark: str) -> float | None:
    """The finite number in a cell, with `mark` before the decimals."""
    if PLAIN[mark](cell):
        return float(cell.replace(",", "."))
    text = cell.translate(DRESS).strip().lstrip("'")
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = f"-{text[1:-1]}"
    elif text.endswith("-"):  # and a mainframe's
        text = f"-{text[:-1]}"
    if not (match := PATTERNS[mark].fullmatch(text)):
        return TRUTH.get(text.lower())
    sign, whole, decimals, exponent, percent = match.groups("")
    if not whole and not decimals:
        return None
    number = float(f"{sign}{re.sub('[^0-9]', '', whole)}.{decimals}{exponent}")
    return (number / 100 if percent else number) if math.isfinite(number) else None


def readings(cell: str, marks: Iterable[str] = ".,") -> set[float]:
    """What a cell could mean. Both marks give two readings of 1,234."""
    return {number for mark in marks if (number := parse_number(cell, mark)) is not None}


def is_number(cell: str) -> bool:
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


def decimal_marks(cells: Iterable[str], delimiter: str | None) -> str:
    """The marks that a table may be using: one if its cells settle it, else both."""
    votes = dict.fromkeys(PATTERNS, 0)
    commas = False
    for cell in islice(cells, VOTING_CELLS):
        if "," in cell or "." in cell:
            possible = [mark for mark in PATTERNS if parse_number(cell, mark) is not None]
            commas |= "," in cell and bool(possible)
            if len(possible) == 1:
                votes[possible[0]] += 1
    if any(votes.values()):
        return max(votes, key=lambda mark: votes[mark])
    return ".," if commas or delimiter == ";" else "."
