"""Choosing each arm's learning rate from its tuning runs."""

import math
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from depthlab.record import Record, Status
from depthlab.studies.plan import Plan, PlannedRun

SELECTION_FORMAT = 1


class Candidate(Struct, kw_only=True):
    run: str
    lr: float
    status: Status
    loss: float | None  # the lowest at a checkpoint; None unless the run completed
    sha256: str  # of its record


class Choice(Struct, kw_only=True):
    lr: float | None  # None if every rate diverged
    candidates: list[Candidate]


class Selection(Struct, kw_only=True):
    format: int
    arms: dict[str, Choice]


def lowest_validation_loss(record: Record) -> float | None:
    if record.status != "completed":
        return None
    return min((checkpoint.validation.loss for checkpoint in record.history), default=None)


def select_rates(
    plan: Plan, records: Mapping[str, Record], digests: Mapping[str, str]
) -> Selection:
    """The lowest validation loss, averaged over the seeds, wins; a tie goes to the lower rate.

    A rate at which any seed diverged cannot win.
    """
    arms: dict[str, Choice] = {}
    for run in plan.stage("tuning"):
        record = records[run.name]
        candidate = Candidate(
            run=run.name,
            lr=run.spec.lr,
            status=record.status,
            loss=lowest_validation_loss(record),
            sha256=digests[run.name],
        )
        arms.setdefault(run.arm, Choice(lr=None, candidates=[])).candidates.append(candidate)
    for choice in arms.values():
        losses: dict[float, list[float]] = defaultdict(list)
        for each in choice.candidates:
            losses[each.lr].append(math.inf if each.loss is None else each.loss)
        loss, lr = min((fmean(values), lr) for lr, values in losses.items())
        choice.lr = lr if loss < math.inf else None
    return Selection(format=SELECTION_FORMAT, arms=arms)


def at_selected_rate(run: PlannedRun, selection: Selection | None) -> PlannedRun | None:
    """The run as it is to be trained, or None while it has no rate."""
    if not run.tuned:
        return run
    choice = selection.arms.get(run.arm) if selection else None
    return replace(run, spec=replace(run.spec, lr=choice.lr)) if choice and choice.lr else None
