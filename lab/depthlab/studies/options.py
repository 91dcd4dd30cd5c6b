"""The arguments that several commands share, `depthlab-train` among them."""

from pathlib import Path
from typing import Annotated

import typer

StudyArgument = Annotated[
    str, typer.Argument(metavar="STUDY", help="A TOML file, or the name of a built-in study.")
]
OutOption = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="DIR", help="The results folder. The same command resumes in it."
    ),
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="List the runs and estimate the time; write nothing.")
]
BudgetHoursOption = Annotated[
    float | None, typer.Option("--budget-hours", help="Stop at this many device-hours.")
]
BudgetMoneyOption = Annotated[
    float | None, typer.Option("--budget-money", help="Stop at this cost. Needs --hourly-price.")
]
HourlyPriceOption = Annotated[
    float | None, typer.Option("--hourly-price", help="What one device-hour costs.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables.")]
ReportOption = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="Write the report to this folder.")
]
