from typing import Annotated, Literal

import typer

from depthlab.errors import LabError
from depthlab.studies.options import (
    BudgetHoursOption,
    BudgetMoneyOption,
    DryRunOption,
    HourlyPriceOption,
    OutOption,
    StudyArgument,
)


def command(
    study: StudyArgument,
    out: OutOption = None,
    backend: Annotated[
        Literal["auto", "cpu", "webgpu", "webgl"], typer.Option(help="The engine that trains.")
    ] = "auto",
    dry_run: DryRunOption = False,
    budget_hours: BudgetHoursOption = None,
    budget_money: BudgetMoneyOption = None,
    hourly_price: HourlyPriceOption = None,
) -> None:
    """Train a study on the page's engines, in headless Chromium."""
    import asyncio

    from depthlab.browser_executor import browser_executor
    from depthlab.studies.budget import Budget
    from depthlab.studies.command import load_plan, run_study

    plan = load_plan(study)
    budget = Budget(hours=budget_hours, money=budget_money, hourly_price=hourly_price)
    if any(run.spec.architecture == "cnn" for run in plan.runs):
        raise LabError(f"only the trainer runs a CNN: depthlab-train {study} --out {out or 'DIR'}")

    async def train() -> None:
        async with browser_executor(backend, [run.spec for run in plan.runs]) as executor:
            await run_study(plan, out, executor, dry_run=dry_run, budget=budget)

    asyncio.run(train())
