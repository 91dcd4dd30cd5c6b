"""The commands `depthlab-train` and `depthlab-train-bench`."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from depthlab.errors import LabError
from depthlab.executor import Executor
from depthlab.studies.options import (
    BudgetHoursOption,
    BudgetMoneyOption,
    DryRunOption,
    HourlyPriceOption,
    OutOption,
    StudyArgument,
)
from depthlab_trainer.options import DeviceName, Options, PathChoice, Precision, WeightsChoice

DeviceOption = Annotated[DeviceName, typer.Option(help="auto takes CUDA where there is a GPU.")]
PrecisionOption = Annotated[Precision, typer.Option(help="auto takes TF32 where the GPU has it.")]
ThreadsOption = Annotated[
    int | None, typer.Option(min=1, max=1024, help="CPU threads for each run. On Ray: 1.")
]


def train(
    study: StudyArgument,
    out: OutOption = None,
    device: DeviceOption = "auto",
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Use Ray: local, auto, or a cluster's HOST:PORT."),
    ] = None,
    dry_run: DryRunOption = False,
    budget_hours: BudgetHoursOption = None,
    budget_money: BudgetMoneyOption = None,
    hourly_price: HourlyPriceOption = None,
    precision: PrecisionOption = "auto",
    path: Annotated[
        PathChoice, typer.Option(help="auto takes the fastest that matches the eager one.")
    ] = "auto",
    threads: ThreadsOption = None,
    weights: Annotated[
        WeightsChoice, typer.Option(help="Which runs leave their weights in DIR/weights.")
    ] = "tested",
    save_seconds: Annotated[
        float, typer.Option(min=0, help="The least time between checkpoints. 0 saves each epoch.")
    ] = 1.0,
) -> None:
    """Train a study with PyTorch. After any interruption, the same command resumes."""
    from depthlab.studies.budget import Budget
    from depthlab.studies.command import load_plan, make_progress, run_study
    from depthlab_trainer.storage import tidy

    plan, bars = load_plan(study), make_progress()
    budget = Budget(hours=budget_hours, money=budget_money, hourly_price=hourly_price)
    if out is None and not dry_run:
        raise LabError("--out: name the folder for the results")
    options = Options(
        device=device,
        precision=precision,
        path=path,
        threads=threads,
        weights=weights,
        save_seconds=save_seconds,
    )
    folder = out or Path()  # a dry run writes nothing
    with ExitStack() as stack:
        executor: Executor
        if ray is None:
            from depthlab_trainer.executor import LocalExecutor

            executor = stack.enter_context(closing(local := LocalExecutor(folder, options, bars)))
            local.check(run.spec for run in plan.runs)
        elif find_spec("ray"):
            from depthlab_trainer.ray_cluster import connected
            from depthlab_trainer.ray_executor import RayExecutor

            stack.enter_context(connected(ray))
            executor = stack.enter_context(closing(RayExecutor(folder, options, bars)))
        else:
            raise LabError("--ray needs Ray: pip install 'depthlab-trainer[ray]'")
        if not dry_run:
            stack.callback(tidy, folder)
        asyncio.run(run_study(plan, out, executor, dry_run=dry_run, budget=budget, progress=bars))


def bench(
    presets: Annotated[
        list[str] | None, typer.Argument(help="By default small, wide and full.")
    ] = None,
    device: DeviceOption = "auto",
    precision: PrecisionOption = "auto",
    threads: ThreadsOption = None,
    rounds: Annotated[int, typer.Option(min=1, help="How often each path is timed.")] = 25,
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Time a training step on each of the trainer's paths, beside stock PyTorch."""
    from depthlab_trainer.bench import measure, show

    options = Options(device=device, precision=precision, threads=threads)
    show(measure(presets or ["small", "wide", "full"], options, rounds), json)


def _run(command: Callable[..., None], name: str) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(command)
    try:
        app(prog_name=name)
    except (LabError, OSError) as error:
        sys.exit(f"error: {error}")


def main() -> None:
    _run(train, "depthlab-train")


def bench_main() -> None:
    _run(bench, "depthlab-train-bench")
