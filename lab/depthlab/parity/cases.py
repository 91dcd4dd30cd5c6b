"""The `--oracle` option of the commands that check engines."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from depthlab.errors import LabError
from depthlab.oracle import ORACLE_FORMAT, Case, Oracle
from depthlab.paths import FIXTURE

OracleOption = Annotated[
    Path | None,
    typer.Option(help="The full oracle from `build.py reference`; else the built-in fixture."),
]


def read_cases(path: Path | None) -> list[Case]:
    try:
        oracle = msgspec.json.decode((path or FIXTURE).read_bytes(), type=Oracle)
    except msgspec.DecodeError as error:
        raise LabError(f"{path} is not an oracle: {error}") from None
    if oracle.format != ORACLE_FORMAT:
        raise LabError(f"{path} has format {oracle.format}, and this version reads {ORACLE_FORMAT}")
    if not oracle.cases:
        raise LabError(f"{path} holds no cases")
    return oracle.cases
