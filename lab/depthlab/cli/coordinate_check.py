from typing import Annotated

import typer

from depthlab.studies.options import JsonOption, ReportOption


def command(
    widths: Annotated[
        list[int] | None, typer.Option("--width", help="Repeat it. By default 32 to 512.")
    ] = None,
    seeds: Annotated[int | None, typer.Option(help="How many to average. By default 20.")] = None,
    steps: Annotated[int | None, typer.Option(help="By default 3.")] = None,
    lr: Annotated[float | None, typer.Option(help="By default 0.5.")] = None,
    as_json: JsonOption = False,
    out: ReportOption = None,
) -> None:
    """Measure how the movement of hidden activations scales with width, lazy against rich."""
    from depthlab.analysis.terminal import present
    from depthlab.experiments.coordinate_check import coordinate_check

    given = {"widths": widths, "seeds": seeds, "steps": steps, "lr": lr}
    present(coordinate_check(**{k: v for k, v in given.items() if v is not None}), as_json, out)
