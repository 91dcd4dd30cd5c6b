"""Choosing each arm's learning rate from its tuning runs."""

from collections.abc import Mapping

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
    lr: float | None  # None if no candidate completed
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
    """Among completed runs the lowest validation loss wins, and a tie goes to the lower rate."""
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
        scored = [(each.loss, each.lr) for each in choice.candidates if each.loss is not None]
        choice.lr = min(scored)[1] if scored else None
    return Selection(format=SELECTION_FORMAT, arms=arms)


def at_selected_rate(run: PlannedRun, selection: Selection | None) -> PlannedRun | None:
    """The run as it is to be trained, or None while it has no rate."""
    if not run.tuned:
        return run
    choice = selection.arms.get(run.arm) if selection else None
    return replace(run, spec=replace(run.spec, lr=choice.lr)) if choice and choice.lr else None
