"""What every reader returns: labelled examples, not yet resized, split or standardised."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthlab.data.manifest import POOLS, PoolName
from depthlab.data.own.files import File
from depthlab.data.own.limits import check_limit
from depthlab.errors import LabError

NUMBER = re.compile(r"[+-]?\d{1,18}(\.\d+)?")

Progress = Callable[[int, int], None]  # examples read, of how many


@dataclass
class Source:
    values: NDArray[Any] | list[File]  # [example, ...], or one image file for each
    labels: NDArray[np.intp]  # into `classes`
    classes: list[str]
    pools: NDArray[np.int8]  # into POOLS: the split that the files put each example in
    columns: list[str] | None = None
    notes: list[str] = field(default_factory=list)


def pool_numbers(pools: Sequence[PoolName | None], counts: Sequence[int]) -> NDArray[np.int8]:
    return np.repeat([POOLS.index(pool or "train") for pool in pools], counts).astype(np.int8)


def class_name(text: str) -> str:
    """One spelling for labels that a person would read as the same, such as 3 and 3.0."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if re.fullmatch(r"[+-]?\d+[.,]0{1,2}|[+-]?\d+\.0{4,}|[+-]?\d[.,]0{3}|\d\.\d+[eE]\+0\d", name):
        number = float(name.replace(",", "."))
        return str(int(number)) if number.is_integer() else name
    return name


def number_classes(names: Sequence[str], codes: NDArray[Any]) -> tuple[NDArray[np.intp], list[str]]:
    """Labels from 0 and their class names, in natural order, for `codes` into `names`."""
    used = {int(code): class_name(names[code]) for code in np.unique(codes)}
    classes = sorted(set(used.values()), key=_natural)
    check_limit("the labels", len(classes), "classes")
    if len(classes) < 2:
        raise LabError(f"the labels name {len(classes)} class; at least two are needed")
    position = {name: index for index, name in enumerate(classes)}
    table = np.zeros(len(names), np.intp)
    table[list(used)] = [position[name] for name in used.values()]
    return table[codes], classes


def _natural(name: str) -> tuple[float, str, str]:
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())
    return float(name) if NUMBER.fullmatch(name) else np.inf, padded, name
