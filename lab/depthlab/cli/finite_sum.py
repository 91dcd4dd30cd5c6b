import contextlib
from typing import Annotated

import typer

from depthlab.studies.options import JsonOption, ReportOption


def command(
    n: Annotated[int | None, typer.Option(help="Functions in the sum. By default 500.")] = None,
    condition: Annotated[float | None, typer.Option(help="By default 200.")] = None,
    min_epochs: Annotated[int | None, typer.Option(help="By default condition / 5.")] = None,
    max_epochs: Annotated[int | None, typer.Option(help="By default condition * 10.")] = None,
    points: Annotated[int | None, typer.Option(help="Epoch counts to simulate: 30.")] = None,
    repetitions: Annotated[int | None, typer.Option(help="Runs at each count: 100.")] = None,
    seed: Annotated[int | None, typer.Option(help="By default 201.")] = None,
    exact_only: Annotated[bool, typer.Option("--exact-only", help="Simulate nothing.")] = False,
    as_json: JsonOption = False,
    out: ReportOption = None,
) -> None:
    """Compare SGD's three samplers on an ill-conditioned finite sum. Ctrl-C shows what is done."""
    from rich.console import Console
    from rich.progress import Progress

    from depthlab.analysis.terminal import present
    from depthlab.experiments.finite_sum_simulation import simulate

    given = {"n": n, "condition": condition, "min_epochs": min_epochs, "max_epochs": max_epochs}
    given |= {"points": points, "repetitions": repetitions, "seed": seed}
    results = simulate(**{name: value for name, value in given.items() if value is not None})
    result = next(results)
    if not exact_only:
        progress = Progress(console=Console(stderr=True), transient=True)
        with contextlib.suppress(KeyboardInterrupt), progress:
            bar = progress.add_task("Simulating", total=1)
            for result in results:
                progress.update(bar, completed=result.progress)
        if result.progress < 1:
            result.notes.append(f"The simulation was stopped at {result.progress:.0%}.")
    present(result, as_json, out)
