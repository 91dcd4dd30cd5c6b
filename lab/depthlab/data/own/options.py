"""What the user can choose about an import. None leaves the choice to the reader."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from depthlab.errors import LabError, field_first

MAX_SIDE = 256

Colour = Literal["grey", "rgb"]
Orientation = Literal["as-stored", "transpose", "mirror", "left", "right", "upside-down"]
Share = Annotated[float, Meta(gt=0, lt=1)]


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # Tables. A column is given by its name, or by its number from 1.
    label: str | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    header: bool | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    shape: str | None = None  # of a row: "features", or an image such as "28x28" or "3x32x32"
    skip_bad: bool = False  # rows with a missing value, and images that cannot be decoded
    # Images.
    size: str | None = None  # "32", or height by width, as in "24x32"
    colour: Colour | None = None
    orientation: Orientation = "as-stored"
    # The split.
    validation_share: Share = 0.15
    test_share: Share = 0.15
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 1
    skip_rare: bool = False


class ChoiceError(LabError):
    """A problem that one option can settle. Each host points to that option in its own way."""

    def __init__(self, option: str, message: str) -> None:
        super().__init__(message)
        self.option = option


def parse_options(fields: Mapping[str, Any]) -> Options:
    try:
        options = msgspec.convert(fields, Options)
    except msgspec.ValidationError as error:
        raise LabError(field_first(error)) from None
    if options.validation_share + options.test_share >= 1:
        raise ChoiceError("test_share", "the two shares leave no examples to train on")
    return options


def parse_sides(text: str, option: str) -> tuple[int, ...]:
    parts = text.lower().replace("×", "x").split("x")
    if not all(part.strip().isdecimal() and len(part) < 9 and int(part) for part in parts):
        raise ChoiceError(option, f"{quoted(text)} is not a {option} such as 28x28")
    return tuple(map(int, parts))


def quoted(text: str) -> str:
    """Users' text for a message: short, and with nothing that a terminal would act on."""
    return repr(text if len(text) <= 60 else f"{text[:59]}…")


def listed(items: Iterable[str], most: int = 5) -> str:
    items = list(items)
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if items[most:] else "")
