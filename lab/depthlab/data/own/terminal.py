"""An import's preview, and a dataset's pools, as text."""

import json
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from depthlab.data.manifest import POOLS, Manifest
from depthlab.data.own.pixels import ImageFormat
from depthlab.data.own.preview import SHOWN_CLASSES, Preview
from depthlab.spec import Spec

SHADES = np.array(list(" .:-=+*#%@"))
PICTURE_COLUMNS = 24
SHOWN_ROWS = 5


def print_preview(preview: Preview, console: Console) -> None:
    console.print(_pictures(preview, console.width) if len(preview.shape) == 3 else _rows(preview))
    table = Table("class", *POOLS, box=None)
    for column in table.columns[1:]:
        column.justify = "right"
    for label, name in enumerate(preview.classes[:SHOWN_CLASSES]):
        table.add_row(_plain(name), *(f"{preview.counts[pool][label]:,}" for pool in POOLS))
    if hidden := len(preview.classes[SHOWN_CLASSES:]):
        table.add_row(f"and {hidden} more")
    table.add_row("all", *(f"{sum(preview.counts[pool]):,}" for pool in POOLS), style="bold")
    console.print("", table, "")
    console.print(describe(preview.shape, len(preview.classes)))
    for note in preview.notes:
        console.print(_plain(note), soft_wrap=True)


def describe(shape: list[int], classes: int) -> str:
    if len(shape) == 3:
        kind = "grey" if shape[2] == 1 else "RGB"
        return f"{classes} classes of {shape[0]}×{shape[1]} {kind} images."
    return f"{classes} classes. {shape[0]:,} features, standardised on the training split."


def usage(manifest: Manifest, path: Path) -> str:
    """The lines of a study file that use all of a dataset."""
    sizes = {f"{pool}_size": manifest.pool(pool).size for pool in POOLS}
    defaults = " / ".join(f"{getattr(Spec(), field):,}" for field in sizes)
    return "\n".join(
        [
            f"Unless told, a run takes at most {defaults} examples. To use them all:",
            "",
            "[base]",
            f"dataset = {json.dumps(path.as_posix(), ensure_ascii=False)}",
            *(f"{field} = {size}" for field, size in sizes.items()),
        ]
    )


def _plain(text: str) -> Text:
    """Users' text, with no markup and no control characters."""
    return Text("".join(c if c.isprintable() else repr(c)[1:-1] for c in text))


def _pictures(preview: Preview, width: int) -> Table:
    height, columns, _ = preview.shape
    lines = min(PICTURE_COLUMNS, max(1, PICTURE_COLUMNS * height // columns // 2))  # tall letters
    form = ImageFormat((lines, PICTURE_COLUMNS, 1), "as-stored", 255)
    examples = preview.examples[: max(1, width // (PICTURE_COLUMNS + 2))]
    table = Table(box=None)
    pictures = []
    for example in examples:
        grey = form.apply(np.frombuffer(example.pixels, np.uint8).reshape(1, *preview.shape))
        shades = SHADES[grey[0, ..., 0].astype(int) * len(SHADES) // 256]
        pictures.append(Text("\n".join(map("".join, shades))))
        table.add_column(
            _plain(preview.classes[example.label]), width=PICTURE_COLUMNS, no_wrap=True
        )
    table.add_row(*pictures)
    return table


def _rows(preview: Preview) -> Table:
    table = Table(box=None)
    for name in ("label", *preview.features):
        table.add_column(_plain(name), overflow="fold")
    for example in preview.examples[:SHOWN_ROWS]:
        table.add_row(_plain(preview.classes[example.label]), *(f"{v:g}" for v in example.values))
    return table
