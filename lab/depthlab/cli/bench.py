import asyncio
from typing import Annotated

import typer

from depthlab.bench.suites import SUITES
from depthlab.errors import LabError
from depthlab.paths import IN_CHECKOUT


def command(
    suites: Annotated[
        list[str] | None, typer.Argument(help=f"Of {', '.join(SUITES)}. By default, all but width.")
    ] = None,
    only: Annotated[list[str] | None, typer.Option(help="Just the row of this name.")] = None,
    rounds: Annotated[int, typer.Option(min=1)] = 7,
) -> None:
    """Time the engines beside jax-js, TensorFlow.js and native PyTorch."""
    if not IN_CHECKOUT:
        raise LabError("the peers are development dependencies: run the benchmark in a clone")
    if unknown := set(suites or ()) - set(SUITES):
        raise LabError(f"there is no suite {unknown.pop()}; choose from {', '.join(SUITES)}")
    chosen = suites or [name for name in SUITES if name != "width"]
    rows = [row for name in chosen for row in SUITES[name] if not only or row.name in only]
    if not rows:
        raise LabError("--only: no row of these suites has that name")
    from depthlab.bench.report import run_rows

    asyncio.run(run_rows(rows, rounds))
