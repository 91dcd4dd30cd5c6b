"""Runs and arms as the analysis handles them, whether they come from records or from a CSV."""

import math
from dataclasses import dataclass, field
from itertools import compress, count
from operator import ne
from typing import Any

from depthlab.analysis.model import Outcome, Problem, ProblemKind, RunSummary
from depthlab.record import Checkpoint, Record, TestScore
from depthlab.spec import Spec

ENDPOINTS = ("selected", "final")


@dataclass
class Run:
    summary: RunSummary
    record: Record | None = None  # a CSV has none

    def outcome(self, endpoint: str) -> Outcome:
        outcome: Outcome = getattr(self.summary, endpoint)
        return outcome


@dataclass(eq=False)
class Arm:
    name: str
    color: int
    spec: Spec | None = None  # of any of its seeds
    family: str = ""  # its name without the grid point
    point: dict[str, Any] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)  # one for each seed at most
    control: "Arm | None" = None

    @property
    def completed(self) -> list[Record]:
        return [run.record for run in self.runs if run.record and run.record.status == "completed"]

    @property
    def scored(self) -> dict[int, Run]:
        """The runs that have test scores, by seed."""
        return {run.summary.seed: run for run in self.runs if run.summary.final}

    def problem(self, run: str, kind: ProblemKind, reason: str, required: bool = True) -> Problem:
        return Problem(run=run, arm=self.name, kind=kind, reason=reason, required=required)

    def add(self, name: str, record: Record, may_diverge: bool = False) -> list[Problem]:
        """Take in a record, unless it contradicts itself. Returns why it cannot be compared."""
        if contradiction := _contradiction(record):
            return [self.problem(name, "tampered", contradiction)]
        self.runs.append(Run(_summarize(name, record), record))
        if record.status == "completed":
            return []
        reason = record.reason or f"after {record.steps:,} steps"
        required = not (may_diverge and record.status == "diverged")
        return [self.problem(name, record.status, reason, required)]


def outcome(errors: int, test_size: int, loss: float) -> Outcome:
    return Outcome(accuracy=100 * (test_size - errors) / test_size, errors=errors, loss=loss)


def selected_checkpoint(record: Record) -> Checkpoint:
    """The earliest with the lowest validation loss."""
    return min(record.history, key=lambda checkpoint: checkpoint.validation.loss)


def _summarize(name: str, record: Record) -> RunSummary:
    summary = RunSummary(id=name, seed=record.spec.seed, status=record.status)
    if record.status == "completed":
        summary.selected_epoch = record.selected_epoch
        summary.selected_seconds = selected_checkpoint(record).train_seconds
        summary.seconds = record.seconds.train
        if test := record.test:
            summary.test_size = size = len(test.labels)
            summary.selected = outcome(test.selected.errors, size, test.selected.loss)
            summary.final = outcome(test.final.errors, size, test.final.loss)
    return summary


def _contradiction(record: Record) -> str | None:
    spec, test = record.spec, record.test
    if not spec.hidden or not len(record.skips) == len(spec.drop) == spec.branches:
        return "its drop rates and skips do not match its branches"
    if record.status != "completed":
        return None
    if not record.history or not record.steps:
        return "it is completed but has no history"
    if record.selected_epoch != selected_checkpoint(record).epoch:
        return "its selected epoch is not the earliest with the lowest validation loss"
    if spec.test_size != (len(test.labels) if test else 0) or (test and not test.labels):
        return f"it does not hold scores for its {spec.test_size} test examples"
    for endpoint in ENDPOINTS:
        if test and (fault := _miscount(getattr(test, endpoint), test.labels)):
            return f"at the {endpoint} checkpoint, {fault}"
    return None


def _miscount(score: TestScore, labels: list[int]) -> str | None:
    if score.errors != len(score.wrong):
        return f"it counts {score.errors} errors but lists {len(score.wrong)} wrong examples"
    if not math.isclose(score.accuracy, 1 - score.errors / len(labels), abs_tol=2e-7):
        return f"its accuracy does not follow from {score.errors} errors in {len(labels)}"
    wrong = compress(count(), map(ne, score.predictions, labels))
    if len(score.predictions) != len(labels) or list(wrong) != score.wrong:
        return "its list of wrong examples does not follow from its predictions"
    return None
