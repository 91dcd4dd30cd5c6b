"""The study file, as its author wrote it."""

import io
import re
import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from depthlab.errors import LabError, field_first

MAX_STUDY_BYTES = 1_000_000
BUILTIN = resources.files("depthlab.studies") / "builtin"

Fields = dict[str, Any]
Seeds = Annotated[list[Annotated[int, Meta(ge=0, le=2**32 - 1)]], Meta(min_length=1)]
Rates = Annotated[list[Annotated[float, Meta(gt=0)]], Meta(min_length=1)]


class Cohort(Struct, kw_only=True, forbid_unknown_fields=True):
    """Arms that are compared with each other. What a further cohort omits, it inherits."""

    description: str = ""
    seeds: Seeds | None = None
    control: str | None = None
    base: Fields = {}
    arms: dict[str, Fields] = {}
    grid: Fields = {}
    per_seed: bool = False  # show each seed, for outcomes too scattered to average


class Tuning(Struct, kw_only=True, forbid_unknown_fields=True):
    seeds: Seeds = msgspec.field(default_factory=lambda: [1])
    lr: Rates | dict[str, Rates]  # for every arm that sets no rate, or by arm


class Study(Cohort, kw_only=True, forbid_unknown_fields=True):
    title: str = ""
    threshold: Annotated[float, Meta(gt=0, le=1)] = 0.98  # a validation accuracy
    pilot: Cohort | None = None
    tuning: Tuning | None = None
    cohorts: dict[str, Cohort] = {}


def check_study(fields: Mapping[str, Any]) -> Study:
    try:
        return msgspec.convert(fields, Study)
    except msgspec.ValidationError as error:
        raise LabError(field_first(error)) from None


def parse_study(text: str | bytes) -> Study:
    if len(text) > MAX_STUDY_BYTES:
        raise LabError(f"a study file holds at most {MAX_STUDY_BYTES:,} bytes")
    try:
        text = text.decode() if isinstance(text, bytes) else text
        text = io.StringIO(text.removeprefix("\ufeff"), newline=None).read()
        fields = tomllib.loads(text)
    except UnicodeDecodeError:
        raise LabError("not UTF-8 text; save the file as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise LabError(f"not valid TOML: {error}{_line_at_fault(str(text), str(error))}") from None
    if not fields:
        raise LabError("the study is empty")
    return check_study(fields)


def _line_at_fault(text: str, message: str) -> str:
    """Spelled in ASCII, which shows up the no-break spaces and curly quotes of pasted text."""
    found = re.search(r"\(at line (\d+)", message)
    line = text.split("\n")[int(found[1]) - 1] if found else ""
    return f": {line[:100]!a}" if line else ""


def builtin_studies() -> dict[str, str]:
    """The text of each built-in study, by name."""
    files = {file.name.removesuffix(".toml"): file for file in BUILTIN.iterdir()}
    return {name: files[name].read_text("utf-8") for name in sorted(files)}


def locate_study(source: str | Path) -> tuple[Study, Path]:
    """A study file or a built-in study, and the folder from which its dataset paths start."""
    path, builtin = Path(source), builtin_studies()
    if source in builtin and not path.is_file():
        return parse_study(builtin[str(source)]), Path.cwd()
    if not path.is_file():
        raise LabError(f"{source} is neither a file nor a built-in study ({', '.join(builtin)})")
    with path.open("rb") as file:
        text = file.read(MAX_STUDY_BYTES + 1)
    try:
        study = parse_study(text)
    except LabError as error:
        raise LabError(f"{source}: {error}") from None
    study.title = study.title or path.stem
    return study, path.resolve().parent
