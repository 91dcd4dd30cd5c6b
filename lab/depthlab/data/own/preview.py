"""What the user sees of an import before keeping it."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from depthlab.data.manifest import PoolName
from depthlab.data.own.split import Split
from depthlab.data.writer import rank_in_class

SHOWN_CLASSES = 50
EXAMPLES_PER_CLASS = 6
SHOWN_COLUMNS = 8


class Example(Struct):
    label: int
    pixels: bytes = b""  # [height, width, channel]
    values: list[float] = []  # the first features, as the file gives them


class Preview(Struct):
    shape: list[int]
    classes: list[str]
    counts: dict[PoolName, list[int]]  # per class
    examples: list[Example]
    features: list[str]  # the names of an example's `values`
    notes: list[str]


def shown_rows(split: Split) -> NDArray[np.intp]:
    """A few training examples of each class, one class after another in turn."""
    rows = split.rows["train"]
    labels = split.labels[rows]
    ranks = rank_in_class(labels)
    shown = (ranks < EXAMPLES_PER_CLASS) & (labels < SHOWN_CLASSES)
    return rows[shown][np.lexsort((labels[shown], ranks[shown]))]


def make_preview(
    split: Split, rows: NDArray[np.intp], shown: NDArray[Any], columns: list[str], notes: list[str]
) -> Preview:
    """`shown` holds the images or features of `rows`."""
    examples = [
        Example(label, pixels=each.tobytes())
        if each.ndim == 3
        else Example(label, values=each[:SHOWN_COLUMNS].astype(float).tolist())
        for label, each in zip(split.labels[rows].tolist(), shown, strict=True)
    ]
    counts = {
        pool: np.bincount(split.labels[rows], minlength=len(split.classes)).tolist()
        for pool, rows in split.rows.items()
    }
    notes = [*notes, *split.notes]
    if len({name.casefold() for name in split.classes}) < len(split.classes):
        notes.append("Some class names differ only in capitals. They are separate classes.")
    shape = list(shown.shape[1:])
    return Preview(shape, split.classes, counts, examples, columns[:SHOWN_COLUMNS], notes)
