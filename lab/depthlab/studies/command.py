"""Running a study from a terminal, for `depthlab run` and `depthlab-train`."""

import asyncio
import shlex
from collections import Counter
from itertools import pairwise
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from depthlab.errors import LabError
from depthlab.executor import Executor
from depthlab.record import Record
from depthlab.spec import Spec
from depthlab.studies.budget import MARGIN, Budget, attempts
from depthlab.studies.datasets import fit_plan_to_files
from depthlab.studies.driver import Update, drive, estimate_runs
from depthlab.studies.folder import SET_ASIDE, FolderStore, open_folder
from depthlab.studies.plan import Plan, plan_study
from depthlab.studies.results import Results
from depthlab.studies.study import locate_study

RESUME = "Finished runs are kept, and the same command resumes."


def load_plan(source: str | Path) -> Plan:
    """Read a study and check every run against its dataset."""
    study, folder = locate_study(source)
    try:
        return fit_plan_to_files(plan_study(study), folder)
    except LabError as error:
        raise LabError(f"{source}: {error}") from None


def make_progress() -> Progress:
    """The display of a study. An executor may add a bar of its own for each run."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=Console(markup=False, emoji=False, highlight=False, soft_wrap=True),
        speed_estimate_period=24 * 3600,  # a run can take far longer than the default half minute
        refresh_per_second=2,
        transient=True,
    )


async def run_study(
    study: str | Plan,
    out: Path | None,
    executor: Executor,
    *,
    dry_run: bool = False,
    budget: Budget | None = None,
    progress: Progress | None = None,
) -> Results:
    """Train or resume a study in `out`. Raises LabError if any run is left undone."""
    plan = study if isinstance(study, Plan) else load_plan(study)
    budget, progress = budget or Budget(), progress or make_progress()
    if dry_run:
        results = FolderStore(out).peek(plan) if out else Results(plan=plan)
        await _list_runs(results, executor, budget, progress.console)
        return results
    if out is None:
        raise LabError("--out: name the folder for the results")
    say = progress.console.print
    try:
        with open_folder(out) as store, progress:
            display = _Display(plan, progress)
            results = await drive(plan, executor, store, budget=budget, on_update=display.show)
    except asyncio.CancelledError:
        say(f"Stopped. {RESUME}")
        raise
    except OSError as error:
        raise LabError(f"{error}. {RESUME}") from None
    statuses = Counter(sorted(record.status for record in results.records.values()))
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items()) or "none trained"
    say(f"{len(plan.runs)} runs: {counts}; {display.reused} of them from before.")
    say(_use_text(results, budget))
    if results.unfinished:
        raise LabError(f"{results.unfinished}. {RESUME}")
    say(f"Next: depthlab analyze {shlex.quote(str(out))}")
    return results


class _Display:
    def __init__(self, plan: Plan, progress: Progress) -> None:
        self.progress, self.reused = progress, 0
        self.work = sum(_work(run.spec) for run in plan.runs)
        self.bar = progress.add_task(f"0/{len(plan.runs)} runs", total=self.work)

    def show(self, update: Update) -> None:
        run, say = update.run, self.progress.console.print
        self.progress.update(self.bar, description=f"{update.done}/{update.total} runs")
        if update.event == "started":
            if fault := update.results.faults.get(run.name):
                say(f"{run.name}: {fault.reason}. Training it again; {SET_ASIDE}/ keeps the old.")
        elif update.event == "finished":
            outcome = _outcome(update.results.records[run.name])
            group = run.cohort if run.stage == "confirmation" else run.stage
            rate = "" if "lr" in run.point else f", lr {run.spec.lr:g}"
            label = f"{group}: {run.arm}{rate}, seed {run.spec.seed}"
            say(f"[{update.done}/{update.total}] {label}: {outcome}")
            self.progress.advance(self.bar, _work(run.spec))
        else:
            self.reused += update.event == "reused"
            self.work -= _work(run.spec)
            self.progress.update(self.bar, total=self.work)


def _work(spec: Spec) -> int:
    """Roughly proportional to a run's time, so that short pilots do not skew the time left."""
    weights = sum(a * b for a, b in pairwise((784, *spec.hidden)))
    return weights * spec.epochs * spec.train_size


def _outcome(record: Record) -> str:
    if record.status != "completed":
        return f"{record.status} ({record.reason})"
    if record.test:
        scores = f"{record.test.selected.accuracy:.2%} selected, {record.test.final.accuracy:.2%}"
        return f"test accuracy {scores} final, {record.seconds.total:.1f} s"
    loss = min(checkpoint.validation.loss for checkpoint in record.history)
    return f"validation loss {loss:.4g}, {record.seconds.total:.1f} s"


async def _list_runs(
    results: Results, executor: Executor, budget: Budget, console: Console
) -> None:
    runs = results.plan.runs
    todo = [run for run in runs if not results.is_finished(run.name)]
    seconds = await estimate_runs(todo, executor)
    width = max(len(run.name) for run in runs)
    for run in runs:
        rate = "tuned" if run.tuned else f"{run.spec.lr:g}"
        time = duration(seconds[run.name]) if run.name in seconds else "finished"
        console.print(f"{run.name:{width}}  lr {rate:7} {run.spec.epochs:4} epochs  {time}")
    groups = Counter(run.cohort if run.stage == "confirmation" else run.stage for run in runs)
    console.print(f"{len(runs)} runs: {', '.join(f'{n} {name}' for name, n in groups.items())}.")
    total, slots = sum(seconds.values()), max(1, min(executor.slots, len(todo)))
    cost = f", costing {total / 3600 * budget.hourly_price:.2f}" if budget.hourly_price else ""
    console.print(
        f"Estimate for the {len(todo)} still to train: {duration(total / slots)}, {slots} at a time"
        f" ({total / 3600:.3g} device-hours{cost})."
    )
    spent = sum(use.charged for use in attempts(results.ledger))
    if spent + total + (MARGIN - 1) * max(seconds.values(), default=0) > budget.seconds:
        console.print("The budget is likely to end the study early.")


def _use_text(results: Results, budget: Budget) -> str:
    uses = attempts(results.ledger)
    text = f"Device time: {duration(sum(use.charged for use in uses))}"
    if reserved := sum(use.reserved for use in uses):
        text += f" used of {duration(reserved)} reserved"
    if budget.hourly_price:
        cost = sum(use.charged / 3600 * (use.hourly_price or budget.hourly_price) for use in uses)
        text += f", costing {cost:.2f}"
    return text + "."


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
