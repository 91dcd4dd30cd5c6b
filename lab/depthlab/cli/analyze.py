from pathlib import Path
from typing import Annotated

import typer

from depthlab.errors import LabError
from depthlab.studies.options import JsonOption, ReportOption


def command(
    source: Annotated[
        Path,
        typer.Argument(metavar="SOURCE", help="A results folder, an export, or a CSV file."),
    ],
    control: Annotated[
        str | None, typer.Option(metavar="ARM", help="The arm to compare the others with.")
    ] = None,
    as_json: JsonOption = False,
    require_complete: Annotated[
        bool,
        typer.Option(
            "--require-complete", help="Fail if a run is missing, tampered, unpaired or diverged."
        ),
    ] = False,
    out: ReportOption = None,
    test_size: Annotated[
        int | None, typer.Option(min=1, help="What a CSV file's errors are out of, if not 10,000.")
    ] = None,
) -> None:
    """Compare the arms of a study, and write a report. Trains nothing.

    The report goes to SOURCE/report, or for a file to ./NAME-report. With --json, only to --out.
    """
    from depthlab.analysis.sources import analyze_path, results_folder
    from depthlab.analysis.terminal import present
    from depthlab.analysis.text import printable, problem_lines
    from depthlab.studies.folder import REPORT

    analysis = analyze_path(source, control, test_size)
    if out is None and not as_json:
        folder = results_folder(source)
        out = folder / REPORT if folder else Path(f"{source.stem}-{REPORT}")
    present(analysis, as_json, out, source)
    if require_complete and not analysis.complete:
        lines = problem_lines([problem for problem in analysis.problems if problem.required])
        raise LabError("\n  ".join(["the results are incomplete:", *map(printable, lines)]))
