import asyncio
from typing import Annotated

import typer

from depthlab.bench.suites import SUITES
from depthlab.errors import LabError
from depthlab.paths import IN_CHECKOUT

NAMES = [*SUITES, "page", "import", "soak"]
DEFAULT = [name for name in SUITES if name != "width"]


def command(
    suites: Annotated[
        list[str] | None,
        typer.Argument(help=f"Of {', '.join(NAMES)}. By default, {', '.join(DEFAULT)}."),
    ] = None,
    only: Annotated[list[str] | None, typer.Option(help="Just the row of this name.")] = None,
    rounds: Annotated[
        int | None, typer.Option(min=1, help="By default 7; for page and import, 3.")
    ] = None,
    minutes: Annotated[float, typer.Option(min=0, help="The length of soak.")] = 30,
) -> None:
    """Time the engines beside jax-js, TensorFlow.js and native PyTorch; time or soak the page."""
    if not IN_CHECKOUT:
        raise LabError("the peers are development dependencies: run the benchmark in a clone")
    chosen = suites or DEFAULT
    if unknown := set(chosen) - set(NAMES):
        raise LabError(f"there is no suite {unknown.pop()}; choose from {', '.join(NAMES)}")
    if rows := [row for name in chosen for row in SUITES.get(name, ())]:
        from depthlab.bench.report import run_rows

        if not (wanted := [row for row in rows if not only or row.name in only]):
            raise LabError("--only: no row of these suites has that name")
        asyncio.run(run_rows(wanted, rounds or 7))
    if "page" in chosen:
        from depthlab.bench.page import time_page

        time_page(only or [], rounds or 3)
    if "import" in chosen:
        from depthlab.bench.own import time_imports

        time_imports(only or [], rounds or 3)
    if "soak" in chosen:
        from depthlab.bench.soak import soak

        soak(minutes)
